import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { ROOT } from '../support/programs.ts';
import { deleteNamespaces, exec } from './agents.ts';
import { attempt, helm, HOME, kubectl, seenOutside } from './cluster.ts';

const TOKEN = 'example-only-token';

after(() => deleteNamespaces('agents'));

test("the README's quick start, run as written, gets one call through with the secret and one refused", async () => {
  const [section] = /^## In a cluster$[^]*?(?=^## |$(?![^]))/m.exec(readFileSync(join(ROOT, 'README.md'), 'utf8'))!;
  const [build, ...blocks] = [...section.matchAll(/^```sh\n([^]*?)^```$/gm)].map(([, block]) => block);
  // The one step that is done for us: the image is already on the node, and IMAGE names it.
  assert.match(build, /^export IMAGE=\S+\ndocker build .*\n$/);

  const { status, stdout, stderr } = await attempt('bash', ['--norc', '-euo', 'pipefail', '-c', blocks.join('\n')]);
  assert.equal(status, 0, stdout + stderr);
  assert.match(stdout, /"authenticated": true/);
  assert.match(stdout, /"reason": ?"path-not-allowed"/);
  assert.match(stdout, /Namespace agents is confined\./);
  assert.match(stdout, /agents\/check-token: https:\/\/httpbin\.org with credential httpbin/);
  assert.ok(!(stdout + stderr).includes(TOKEN), 'the echoed token reached the agent');
  const sent = (await seenOutside('/bearer')).map(({ host, authorization }) => ({ host, authorization }));
  assert.deepEqual(sent, [{ host: 'httpbin.org', authorization: `Bearer ${TOKEN}` }]);
  assert.deepEqual(await seenOutside('/headers'), []);
});

test("the secret is nowhere in the agent's pod", async () => {
  const agent = { namespace: 'agents', name: 'agent' };
  const everythingGiven = 'cat /proc/1/environ /proc/1/cmdline; find /etc /var /run /tmp -type f -exec cat {} +';
  const inside = (await exec(agent, 'sh', '-c', everythingGiven)).stdout;
  assert.match(inside, /HTTPS_PROXY=[^]*BEGIN CERTIFICATE/);
  for (const text of [inside, await kubectl('get', 'pod/agent', '-n', 'agents', '--output=yaml')]) {
    assert.ok(!text.includes(TOKEN) && !text.includes(btoa(TOKEN)));
    assert.ok(!text.includes('PRIVATE KEY'));
  }
});

test('kubectl get shows the permission and its credential as accepted', async () => {
  const table = await kubectl('get', 'egresspermissions,egresscredentials', '-n', 'agents');
  assert.match(table, /check-token .*True +True/);
  assert.match(table, /\/httpbin .*True +True/);
});

test('helm test passes', async () => {
  assert.match(await helm('test', HOME, '--logs'), /NetworkPolicy confines it/);
});
