import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

export interface Image {
  readonly names: string[];
  readonly config: { Env?: string[]; User?: string; Entrypoint?: string[] };
  /** Fills the folder that becomes the image's one layer. */
  readonly fill: (root: string) => void;
}

/** Writes the archive that `docker load`, `ctr images import` and `kind load image-archive` read. */
export function writeArchive(file: string, { names, config, fill }: Image): void {
  const cwd = mkdtempSync(join(tmpdir(), 'egress-warden-image-'));
  const tar = (...args: string[]) => execFileSync('tar', ['--create', '--owner=0', '--group=0', ...args], { cwd });
  const writeJson = (name: string, value: unknown) => writeFileSync(join(cwd, name), JSON.stringify(value));
  try {
    mkdirSync(join(cwd, 'root'));
    fill(join(cwd, 'root'));
    // Whatever the builder's umask, the image's user must be able to read its files.
    tar('--mode=a+rX', '--file=layer.tar', '--directory=root', '.');
    const digest = createHash('sha256')
      .update(readFileSync(join(cwd, 'layer.tar')))
      .digest('hex');
    writeJson('config.json', {
      architecture: process.arch === 'x64' ? 'amd64' : process.arch,
      os: 'linux',
      config,
      rootfs: { type: 'layers', diff_ids: [`sha256:${digest}`] },
    });
    writeJson('manifest.json', [{ Config: 'config.json', RepoTags: names, Layers: ['layer.tar'] }]);
    tar(`--file=${resolve(file)}`, 'manifest.json', 'config.json', 'layer.tar');
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
