// What every contender is put in front of: nginx for files, and a Node server for uploads and streams.
import { randomBytes } from 'node:crypto';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAuthority, issueServerCertificate } from '../../../src/pki/issue.ts';
import { debian } from '../../../test/support/programs.ts';
import { scratchDir } from '../../../test/support/scratch.ts';
import { freePort, LOAD_CORE, type Running, startOn } from './processes.ts';

/** Every peer finds it without asking a name server. */
export const HOST = 'localhost';
export const TOKEN = 'bench-Zk3mQ9vR7xT2wL5nB8cY4hJ6pD1s';
export const LARGE_BYTES = 32 * 1024 * 1024;
const FILES = { small: 1024, package: 48 * 1024, large: LARGE_BYTES };

export interface Site {
  /** Holds ca.crt, ca.key, site.crt and site.key. One P-256 CA signs for the origins and for every contender. */
  readonly dir: string;
  readonly ca: string;
  readonly files: Running;
  readonly api: Running;
  stop(): Promise<unknown>;
}

export function startNginx(dir: string, name: string, core: number, port: number, http: string): Promise<Running> {
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (kind) => `${kind}_temp_path ${dir}/${name}-temp;`,
  );
  const config = join(dir, `${name}.conf`);
  writeFileSync(
    config,
    `daemon off; master_process off; pid ${dir}/${name}.pid; events { worker_connections 8192; }
    http {
      ${temporary.join(' ')}
      keepalive_requests 100000000; client_max_body_size 0; ssl_protocols TLSv1.3;
      ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
      ssl_certificate ${dir}/site.crt; ssl_certificate_key ${dir}/site.key;
      ${http}
    }`,
  );
  return startOn(core, ['/usr/sbin/nginx', '-e', 'stderr', '-c', config], port, join(dir, `${name}.log`));
}

export async function startSite(): Promise<Site> {
  debian('nginx-light');
  const dir = scratchDir();
  // Squid gives up root before it opens its files.
  chmodSync(dir, 0o777);
  const authority = await createAuthority();
  const leaf = await issueServerCertificate(authority, [HOST]);
  const pems = { 'ca.crt': authority.cert, 'ca.key': authority.key, 'site.crt': leaf.cert, 'site.key': leaf.key };
  for (const [name, text] of Object.entries(pems)) writeFileSync(join(dir, name), text);
  for (const [name, size] of Object.entries(FILES))
    writeFileSync(join(dir, `${name}.bin`), randomBytes(size / 2).toString('hex'));
  const [filesPort, apiPort] = [await freePort(), await freePort()];
  const server = `access_log off; server {
    listen 127.0.0.1:${filesPort} ssl backlog=4096;
    if ($http_authorization != "Bearer ${TOKEN}") { return 401; }
    location /v1/files/ { alias ${dir}/; }
    location /v1/kind { root ${dir}; try_files /small.bin =404; }
  }`;
  const files = await startNginx(dir, 'files', LOAD_CORE, filesPort, server);
  const program = [process.execPath, join(import.meta.dirname, 'api.ts'), dir, `${apiPort}`, TOKEN];
  const api = await startOn(LOAD_CORE, program, apiPort, join(dir, 'api.log'));
  return { dir, ca: authority.cert, files, api, stop: () => Promise.all([files.stop(), api.stop()]) };
}
