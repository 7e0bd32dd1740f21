import assert from 'node:assert/strict';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { freePort, startOn } from '../../hack/bench/peers/processes.ts';
import { request } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer, permission } from '../support/manifests.ts';
import { debian } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';

debian('squid-openssl');
const dir = scratchDir();
chmodSync(dir, 0o777);
const [secure, plain, near] = await Promise.all(
  [{ protocol: 'h2' }, { protocol: 'http' }, { host: 'near.corp.test' }].map(startUpstream),
);
const port = await freePort();
writeFileSync(join(dir, 'hosts'), `127.0.0.1 ${secure.host}\n`);
writeFileSync(
  join(dir, 'check'),
  '#!/bin/sh\nwhile read -r line; do [ "$line" = "corp p@ss" ] && echo OK || echo ERR; done\n',
  { mode: 0o755 },
);
const config = [
  `http_port 127.0.0.1:${port}`,
  `auth_param basic program ${dir}/check`,
  'acl staff proxy_auth REQUIRED',
  'http_access allow staff',
  `access_log stdio:${dir}/access.log`,
  `cache_log ${dir}/cache.log`,
  `hosts_file ${dir}/hosts`,
  'dns_nameservers 127.0.0.1',
  'visible_hostname localhost',
  'pinger_enable off',
  'pid_filename none',
  'netdb_filename none',
  'shutdown_lifetime 0 seconds',
];
writeFileSync(join(dir, 'squid.conf'), config.join('\n'));
const squid = await startOn(
  0,
  ['/usr/sbin/squid', '-N', '-n', `test${port}`, '-f', join(dir, 'squid.conf')],
  port,
  join(dir, 'out.log'),
);
after(() => Promise.all([squid, secure, plain, near].map((each) => each.stop())));

const origins = [secure.origin, plain.origin, near.origin];
const rules = [{ name: 'read', methods: ['GET'], paths: ['/**'] }];
const manifests = [
  ...bearer('key', 'the-secret', origins),
  permission('read', { credential: 'key', origins, networks: ['127.0.0.1/32'], rules }),
];
const headers = { 'egress-credential': 'key' };

async function through(t, password, ...args) {
  const env = { EGRESS_WARDEN_UPSTREAM_PROXY: `http://corp:${encodeURIComponent(password)}@127.0.0.1:${port}` };
  const gateway = await startGateway({ manifests, env, args });
  t.after(() => gateway.stop());
  return gateway;
}

/** Squid logs a tunnel when it closes. */
async function tunnelled(gateway, ...targets) {
  await gateway.stop();
  const log = () => readFileSync(join(dir, 'access.log'), 'utf8');
  await eventually(() => targets.every((target) => log().includes(`CONNECT ${target} corp`)));
  assert.doesNotMatch(log() + gateway.output(), /the-secret|p(@|%40)ss/);
  return log();
}

test('the proxy is asked for the vetted address, and an exception goes round it', async (t) => {
  const gateway = await through(t, 'p@ss', '--upstream-proxy-bypass', '*.corp.test');
  for (const upstream of [secure, plain, near]) {
    assert.equal((await request(gateway, upstream.origin, { headers })).text, 'ok');
    assert.equal(upstream.take()[0].headers.authorization, 'Bearer the-secret');
  }
  gateway.dns.set(secure.host, ['127.0.0.2']);
  assert.equal((await request(gateway, secure.origin, { headers })).reason, 'address-not-allowed');
  const log = await tunnelled(gateway, `127.0.0.1:${secure.port}`, `127.0.0.1:${plain.port}`);
  assert.ok(!log.includes(`:${near.port} `) && !log.includes('127.0.0.2'));
});

test('leaving resolution to the proxy shows in each record, and sends no secret in clear', async (t) => {
  const gateway = await through(t, 'p@ss', '--upstream-proxy-resolves');
  assert.equal((await request(gateway, secure.origin, { headers })).text, 'ok');
  const { resolvedByProxy, address } = await gateway.event(({ outcome }) => outcome === 'completed');
  assert.deepEqual([resolvedByProxy, address, gateway.dns.queries], [true, undefined, []]);
  assert.equal((await request(gateway, plain.origin, { headers })).reason, 'insecure-transport');
  assert.deepEqual([secure.take().length, plain.take()], [1, []]);
  await tunnelled(gateway, `${secure.host}:${secure.port}`);
});

test("the proxy's own refusal is reported, and nothing is sent", async (t) => {
  const refusal = (await request(await through(t, 'wrong'), secure.origin, { headers })).json();
  assert.deepEqual([refusal.reason, refusal.sent, secure.take()], ['connect-failed', false, []]);
  assert.match(refusal.detail, /upstream proxy answered 407/);
});
