// Each one terminates TLS 1.3 with a P-256 key, adds the Authorization header, verifies the origin and logs each call.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startDns } from '../../../test/support/dns.ts';
import { bearer, permission } from '../../../test/support/manifests.ts';
import { CLI, debian, tool } from '../../../test/support/programs.ts';
import { freePort, MEASURED_CORE, type Running, startOn } from './processes.ts';
import { HOST, type Site, startNginx, TOKEN } from './site.ts';

export interface Contender extends Running {
  /** Clients connect to it as if it were the origin. */
  readonly reverse?: boolean;
  /** Now and then it closes a connection under an upload. That call is not counted. */
  readonly closesUnderUploads?: boolean;
}

/** With policy, secret, response guard, sealed log, events and metrics, as `serve` always has them. */
export async function gateway(site: Site, more: object[] = []): Promise<Contender> {
  const port = await freePort();
  const state = join(site.dir, `gateway-${port}`);
  mkdirSync(state);
  for (const name of ['ca.crt', 'ca.key']) copyFileSync(join(site.dir, name), join(state, name));
  const origins = [site.files, site.api].map((origin) => `https://${HOST}:${origin.port}`);
  const rules = [
    { name: 'read', methods: ['GET'], paths: ['/v1/files/{name}'] },
    { name: 'store', methods: ['PUT'], paths: ['/v1/files/{name}'], body: { contentTypes: ['*'] } },
    { name: 'generate', methods: ['POST'], paths: ['/v1/generate'], body: { contentTypes: ['application/json'] } },
  ];
  const items = [
    ...bearer('bench', TOKEN, origins),
    permission('bench', { credential: 'bench', origins, rules }),
    ...more,
  ];
  writeFileSync(join(state, 'policy.json'), JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  const dns = await startDns();
  dns.set(HOST, ['127.0.0.1'], 30);
  const flags = [
    ['-f', join(state, 'policy.json'), '--state-dir', state, '--upstream-ca', join(site.dir, 'ca.crt')],
    ['--listen', `127.0.0.1:${port}`, '--admin-listen', '127.0.0.1:0', '--dns', dns.address],
  ];
  const node = [process.execPath, ...(process.env.BENCH_NODE_OPTIONS?.split(' ') ?? [])];
  return startOn(MEASURED_CORE, [...node, CLI, 'serve', ...flags.flat()], port, join(state, 'output.log'));
}

async function squid({ dir }: Site): Promise<Contender> {
  debian('squid-openssl');
  const port = await freePort();
  const config = `
    http_port 127.0.0.1:${port} ssl-bump tls-cert=${dir}/ca.crt tls-key=${dir}/ca.key generate-host-certificates=on
    sslcrtd_program /usr/lib/squid/security_file_certgen
    sslcrtd_children 1
    ssl_bump bump all
    tls_outgoing_options cafile=${dir}/ca.crt
    request_header_access Egress-Credential deny all
    request_header_add Authorization "Bearer ${TOKEN}" all
    http_access allow all
    cache deny all
    cache_mem 0
    read_ahead_gap 1 MB
    access_log stdio:${dir}/squid-access.log
    buffered_logs on
    cache_log ${dir}/squid-cache.log
    hosts_file ${dir}/hosts
    dns_nameservers 127.0.0.1
    visible_hostname ${HOST}
    pinger_enable off
    pid_filename none
    netdb_filename none
    max_filedescriptors 8192
    shutdown_lifetime 0 seconds`;
  writeFileSync(join(dir, 'hosts'), `127.0.0.1 ${HOST}\n`);
  writeFileSync(join(dir, 'squid.conf'), config.replaceAll(/^ +/gm, ''));
  const command = ['/usr/sbin/squid', '-N', '-n', `bench${port}`, '-f', join(dir, 'squid.conf')];
  return { ...(await startOn(MEASURED_CORE, command, port, join(dir, 'squid.log'))), closesUnderUploads: true };
}

async function mitmproxy({ dir, ca }: Site): Promise<Contender> {
  const port = await freePort();
  writeFileSync(join(dir, 'mitmproxy-ca.pem'), `${readFileSync(join(dir, 'ca.key'), 'utf8')}\n${ca}`);
  const settings = [
    `confdir=${dir}`,
    `ssl_verify_upstream_trusted_ca=${dir}/ca.crt`,
    'connection_strategy=lazy',
    'upstream_cert=false',
    'stream_large_bodies=2k',
  ];
  const flags = [
    `--listen-host=127.0.0.1`,
    `--listen-port=${port}`,
    `--modify-headers=/~q/Authorization/Bearer ${TOKEN}`,
  ];
  const command = [tool('mitmdump'), ...flags, ...settings.flatMap((setting) => ['--set', setting])];
  return startOn(MEASURED_CORE, command, port, join(dir, 'mitmproxy.log'));
}

async function nginx({ dir, files, api }: Site): Promise<Contender> {
  const port = await freePort();
  const http = `
    access_log ${dir}/nginx-access.log combined buffer=64k;
    upstream files { server 127.0.0.1:${files.port}; keepalive 256; keepalive_requests 100000000; }
    upstream api { server 127.0.0.1:${api.port}; keepalive 256; }
    map $request_method $origin { GET files; default api; }
    server {
      listen 127.0.0.1:${port} ssl backlog=4096;
      location / {
        proxy_pass https://$origin; proxy_http_version 1.1; proxy_set_header Connection "";
        proxy_set_header Authorization "Bearer ${TOKEN}";
        proxy_buffering off; proxy_request_buffering off; proxy_buffer_size 64k; client_body_buffer_size 64k;
        proxy_buffers 4 64k; proxy_ssl_protocols TLSv1.3;
        proxy_ssl_verify on; proxy_ssl_name ${HOST}; proxy_ssl_trusted_certificate ${dir}/ca.crt;
      }
    }`;
  return { ...(await startNginx(dir, 'reverse', MEASURED_CORE, port, http)), reverse: true };
}

async function forwarder({ dir }: Site): Promise<Contender> {
  const port = await freePort();
  const command = [process.execPath, join(import.meta.dirname, 'forwarder.ts'), dir, `${port}`, TOKEN];
  return startOn(MEASURED_CORE, command, port, join(dir, 'forwarder.log'));
}

export const CONTENDERS: Record<string, (site: Site) => Promise<Contender>> = {
  'egress-warden': (site) => gateway(site),
  Squid: squid,
  mitmproxy,
  'bare forwarder': forwarder,
  nginx,
};
