import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { CLI, run, runCli } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';

const password = `p@ss:'"$(false)/ word`;
const stateDir = join(scratchDir(), `it's "a" $(folder)`);
const upstream = await startUpstream();
const rules = [{ name: 'read', methods: ['GET'], paths: ['/a'] }];
const manifests = [permission('read', { origins: [upstream.origin], rules })];
const gateway = await startGateway({ password, stateDir, manifests });
after(() => Promise.all([gateway.stop(), upstream.stop()]));

test('after eval, curl and Node go through the gateway, whatever the folder and the password hold', async () => {
  const script = `
    eval "$("$NODE" "$CLI" env --state-dir "$STATE")"
    curl --disable -sS "$ORIGIN/a"
    curl --disable -sS -o /dev/null -w ' %{http_code} ' "$ORIGIN/b"
    "$NODE" -e 'fetch(process.env.ORIGIN + "/a").then((r) => console.log(r.status))'`;
  const env = { NODE: process.execPath, CLI, STATE: stateDir, ORIGIN: upstream.origin };
  const { stdout, stderr } = await run('sh', ['-ec', script], {
    env: { ...env, EGRESS_WARDEN_PROXY_PASSWORD: password },
  });
  assert.equal(stdout, 'ok 403 200\n', stderr);
  assert.deepEqual(
    upstream.take().map(({ url }) => url),
    ['/a', '/a'],
  );
});

test("the JVM's own options are kept, once and without the password, and an inherited NO_PROXY is not", async () => {
  const variables = async (env: object) =>
    JSON.parse((await runCli(['env', '--state-dir', stateDir, '-o', 'json'], { env: { ...env } })).stdout);
  const first = await variables({ JAVA_TOOL_OPTIONS: '-Xmx1g', NO_PROXY: '*', EGRESS_WARDEN_PROXY_PASSWORD: 'hidden' });
  assert.match(first.JAVA_TOOL_OPTIONS, /^-Xmx1g -Dhttp\.proxyHost=127\.0\.0\.1 /);
  assert.doesNotMatch(first.JAVA_TOOL_OPTIONS, /hidden/);
  assert.equal(first.NO_PROXY, 'localhost,127.0.0.1,::1');
  assert.equal((await variables(first)).JAVA_TOOL_OPTIONS, first.JAVA_TOOL_OPTIONS);
});

test('without a gateway it prints nothing to evaluate, and says what to do', async () => {
  const { status, stdout, stderr } = await runCli(['env', '--state-dir', scratchDir()]);
  assert.deepEqual([status, stdout], [2, '']);
  assert.match(stderr, /has no gateway\.json\. Start "egress-warden serve" first/);
});
