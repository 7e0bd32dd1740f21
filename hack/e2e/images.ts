// Every image that the cluster runs, made from this machine's files. Nothing is pulled.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { ROOT, tool } from '../../test/support/programs.ts';
import { type Image, writeArchive } from '../image/archive.ts';
import { addFile, addProgram } from '../image/files.ts';
import { productImage } from '../image/product.ts';
import { AGENT_IMAGE, DNS_IMAGE, PAUSE_IMAGE, PRODUCT_REPOSITORY } from './layout.ts';

function single(name: string, program: string, ...args: string[]): Image {
  return {
    names: [name],
    config: { Entrypoint: ['/run-me', ...args] },
    fill: (r) => addProgram(r, '/run-me', program),
  };
}

/** curl, Node and a shell. It also answers to the name of the public image that the README runs. */
function agent(): Image {
  const inReadme = readFileSync(join(ROOT, 'README.md'), 'utf8').match(/(?<=--image=)curlimages\/curl:\S+/) ?? [];
  return {
    names: [AGENT_IMAGE, ...inReadme],
    config: { Env: ['PATH=/bin'], User: '1000:1000' },
    fill(root) {
      addProgram(root, '/bin/curl', '/usr/bin/curl');
      // Second, because a Node with shared libraries needs a newer OpenSSL than curl does.
      addProgram(root, '/bin/node', process.execPath);
      addProgram(root, '/bin/busybox', '/bin/busybox');
      const applets = execFileSync('/bin/busybox', ['--list'], { encoding: 'utf8' }).trim().split('\n');
      for (const name of applets.filter((applet) => applet !== 'busybox'))
        symlinkSync('busybox', join(root, 'bin', name));
      mkdirSync(join(root, 'tmp'));
      chmodSync(join(root, 'tmp'), 0o1777);
    },
  };
}

/** The real image with one addition: the outside's CA counts as a public root, so the chart needs no test values. */
function product(outsideCa: string): Image {
  const { names, config, fill } = productImage(`${PRODUCT_REPOSITORY}:${manifest.version}`);
  return {
    names,
    config: { ...config, Env: [...(config.Env ?? []), 'NODE_EXTRA_CA_CERTS=/etc/outside-ca.crt'] },
    fill(root) {
      fill(root);
      addFile(root, '/etc/outside-ca.crt', outsideCa);
    },
  };
}

export function writeImages(dir: string, outsideCa: string): void {
  const images = {
    pause: single(PAUSE_IMAGE, '/usr/bin/catatonit', '-P'),
    dns: single(DNS_IMAGE, tool('coredns')),
    agent: agent(),
    product: product(outsideCa),
  };
  mkdirSync(dir);
  for (const [name, image] of Object.entries(images)) writeArchive(join(dir, `${name}.tar`), image);
}
