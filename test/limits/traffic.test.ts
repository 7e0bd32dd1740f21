// Limits on what passes through the gateway, just under and just over.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { localAgent } from '../../src/api/agent.ts';
import { quoteAll } from '../../src/api/text.ts';
import { signChunks } from '../../src/credentials/aws-chunks.ts';
import { BACKLOG_BYTES, CALL_BYTES, CONNECTION_BYTES } from '../../src/gateway/budget.ts';
import { EXPANSION_ALLOWANCE_BYTES, MAX_EXPANSION } from '../../src/gateway/guard/compressed-body.ts';
import { MAX_STATUS_TEXT, wireRefusal } from '../../src/gateway/proxy/refusal-forms.ts';
import { listPermissions } from '../../src/gateway/tool/permissions.ts';
import { MAX_RESULT_BYTES } from '../../src/gateway/tool/schemas.ts';
import { guarded } from '../credentials/guarded.ts';
import { grant, policyOf } from '../policy/judging.ts';
import { http2Session, request } from '../support/client.ts';
import { until } from '../support/clock.ts';
import { stageGateway } from '../support/staged-gateway.ts';

for (const [short, ending] of [
  [0, 'completed sent'],
  [1, 'agent-limit'],
] as const) {
  test(`a connection and a call, in a pod's half of the budget less ${short} bytes`, async (t) => {
    const stage = await stageGateway(t, { memoryBudgetBytes: 2 * (CONNECTION_BYTES + CALL_BYTES - short) });
    await request(stage, `${stage.origin}/open`);
    await stage.ended(ending);
  });
}

for (const [short, first] of [
  [0, 'completed sent'],
  [1, 'agent-limit sent'],
] as const) {
  test(`three slow readers, in three quarters of the budget less ${short} bytes`, async (t) => {
    // An HTTP/2 stream counts as a call of its own.
    const needed = CONNECTION_BYTES + 3 * (2 * CALL_BYTES + BACKLOG_BYTES);
    const stage = await stageGateway(t, { memoryBudgetBytes: (needed * 4) / 3 - short });
    const answers = [];
    stage.upstream.handler = (_, response) => answers.push(response);
    const session = await http2Session(stage, stage.origin);
    await new Promise((resolve) => session.settings({ initialWindowSize: 0 }, resolve));
    const bodies = [1, 2, 3].map(() => buffer(session.request({ ':path': '/open' })).catch(() => undefined));
    await until(() => answers.length === 3);
    for (const response of answers) response.end(Buffer.alloc(BACKLOG_BYTES));
    const { account } = stage.gateway.door.connections.of(stage.sockets[0]);
    await until(() => account.held === needed || stage.calls().length > 0);
    session.settings({ initialWindowSize: BACKLOG_BYTES });
    const whole = (await Promise.all(bodies)).filter((body) => body?.length === BACKLOG_BYTES);
    assert.equal(whole.length, 3 - short);
    await until(() => account.held === CONNECTION_BYTES);
    session.destroy();
    await stage.ended(first, 'completed sent', 'completed sent');
  });
}

test("a pod's uploads over HTTP/2 count the window that each may fill", async (t) => {
  const stage = await stageGateway(t);
  const session = await http2Session(stage, stage.origin);
  const head = { ':method': 'POST', 'content-type': 'a/b', 'content-length': 9, expect: '100-continue' };
  await once(session.request({ ':path': '/open', ...head }), 'continue');
  assert.equal(stage.gateway.door.connections.of(stage.sockets[0]).account.held, (24 + 16 + 64) * 1024);
  session.destroy();
});

const BLOCK_BYTES = 128 * 1024;

/** A zstd frame of this many zeros, in blocks that each repeat one byte (RFC 8878 section 3.1.1.2). */
function zeros(size: number, windowLog = 17): Buffer {
  const parts = [Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3])];
  for (let left = size; left > 0; left -= BLOCK_BYTES) {
    const block = Buffer.alloc(4);
    block.writeUIntLE((Math.min(left, BLOCK_BYTES) << 3) | 2 | Number(left <= BLOCK_BYTES), 0, 3);
    parts.push(block);
  }
  return Buffer.concat(parts);
}

const verdictOn = (frame: Buffer) => guarded(['a-secret-value']).answer(['content-encoding', 'zstd'], [frame]);

test('how far an answer may grow when it is decoded', async () => {
  const sent = zeros(2120 * BLOCK_BYTES).length;
  const most = EXPANSION_ALLOWANCE_BYTES + MAX_EXPANSION * sent;
  const frames = [zeros(most), zeros(most + 1)];
  assert.deepEqual([frames[0].length, frames[1].length], [sent, sent]);
  assert.deepEqual(await Promise.all(frames.map(verdictOn)), [undefined, 'response-unsafe']);
});

test('the window of a zstd answer', async () => {
  const over = zeros(9, 23);
  // The next size that a frame can state is an eighth more.
  over[5] += 1;
  assert.deepEqual([await verdictOn(zeros(9, 23)), await verdictOn(over)], [undefined, 'response-unsafe']);
});

test('a refusal in the status line, and the names that it lists', () => {
  const shown = (length: number) => wireRefusal({ status: 403, message: 'm'.repeat(length) } as any).statusText.length;
  assert.deepEqual([MAX_STATUS_TEXT, MAX_STATUS_TEXT + 1].map(shown), [MAX_STATUS_TEXT, MAX_STATUS_TEXT]);
  const listed = (length: number) => quoteAll(Array.from({ length }, (_, at) => `n${at}`));
  assert.match(listed(20), /"n19"$/);
  assert.match(listed(21), /"n19" and 1 more$/);
});

test('the list of permissions', () => {
  const agent = localAgent('default/default');
  const rule = { paths: [`/${'p'.repeat(1000)}`] };
  const { snapshot } = policyOf([grant('p', Array(1000).fill(rule))]);
  const cut = listPermissions(agent, snapshot.grantsFor(agent), 0);
  const fitting = cut.permissions[0].rules.length;
  const bytes = JSON.stringify(cut).length;
  assert.ok(cut.truncated && bytes <= MAX_RESULT_BYTES && bytes > MAX_RESULT_BYTES - 3000, `${bytes} bytes`);
  const truncated = (count: number) =>
    listPermissions(agent, policyOf([grant('p', Array(count).fill(rule))]).snapshot.grantsFor(agent), 0).truncated;
  assert.deepEqual([fitting, fitting + 1].map(truncated), [false, true]);
});

test("the trailer of an S3 upload's signed chunks", async () => {
  const seed: any = { signer: { sign: async () => '0'.repeat(64) } };
  const reason = (lines: number, length: number) => {
    const body = `0;chunk-signature=${'0'.repeat(64)}\r\n${`${'t'.repeat(length - 2)}\r\n`.repeat(lines)}`;
    return buffer(signChunks(Buffer.from(body), seed)).then(
      () => undefined,
      ({ cause }) => cause.reason,
    );
  };
  assert.deepEqual(
    [await reason(8, 1024), await reason(9, 1024), await reason(8, 1025)],
    [undefined, 'body-malformed', 'body-malformed'],
  );
});
