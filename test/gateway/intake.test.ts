// A body that is streamed upstream, past the size at which its pieces are joined.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { Budget } from '../../src/gateway/budget.ts';
import { GATHER_BYTES, Gatherer, MAX_GATHERED } from '../../src/gateway/gatherer.ts';
import { Intake } from '../../src/gateway/intake.ts';
import { sha256 } from '../../src/policy/digest.ts';
import { eventually } from '../support/eventually.ts';

const PIECE_BYTES = 16 * 1024;
const RESERVED = 3 * GATHER_BYTES;
/** Ends within a batch, so that some of it is still waiting when the body ends or is cut. */
const DATA = randomBytes(3 * GATHER_BYTES + 2 * PIECE_BYTES);

function uploading({ data = DATA, length, maxBytes = Infinity, budgetBytes = 2 ** 28 }: any = {}) {
  const source = new Readable({ objectMode: true, read() {} });
  for (let at = 0; at < data.length; at += PIECE_BYTES) source.push(data.subarray(at, at + PIECE_BYTES));
  const account = new Budget(budgetBytes).accountOf('pod');
  const intake = new Intake(() => source, length, account);
  const told: string[] = [];
  const body = intake.stream(maxBytes, {
    hashed: (hash) => told.push(hash),
    stop: ({ reason }) => (told.push(reason), intake.release()),
  });
  return { source, account, intake, told, body };
}

for (const [kind, length] of [
  ['with a length', DATA.length],
  ['without a length', undefined],
] as const) {
  test(`an upload ${kind} arrives whole and in order, and its memory is given back`, async () => {
    const { source, account, intake, told, body } = uploading({ length });
    source.push(null);
    assert.ok((await buffer(body)).equals(DATA));
    assert.deepEqual([told, account.held], [[sha256(DATA)], RESERVED]);
    intake.release();
    assert.equal(account.held, 0);
  });
}

test('what has arrived leaves without waiting for more, and a cut after it is no end', async () => {
  const { source, account, intake, told, body } = uploading();
  let passed = 0;
  body.on('data', ({ length }) => (passed += length));
  await eventually(() => passed === DATA.length);
  source.emit('data', Buffer.from('waiting'));
  intake.release();
  // node:http2 ends a body that was cut off.
  source.push(null);
  await turn();
  assert.deepEqual([body.destroyed, body.readableEnded, passed], [true, false, DATA.length]);
  assert.deepEqual([told, account.held], [[], 0]);
});

test('an upload one byte over its limit never ends', async () => {
  const [fits, over] = [uploading({ maxBytes: DATA.length }), uploading({ maxBytes: DATA.length - 1 })];
  for (const { source } of [fits, over]) source.push(null);
  assert.equal((await buffer(fits.body)).length, DATA.length);
  await assert.rejects(buffer(over.body), { code: 'ERR_STREAM_PREMATURE_CLOSE' });
  assert.deepEqual([over.told, over.account.held], [['body-too-large'], 0]);
});

test('an upstream that stops reading stops the agent', async () => {
  const { source, intake, body } = uploading({ data: Buffer.alloc(32 * GATHER_BYTES) });
  let passed = 0;
  body.on('data', ({ length }) => (passed += length) > GATHER_BYTES && body.pause());
  await eventually(() => body.isPaused() && source.isPaused());
  await turn();
  assert.ok(source.isPaused() && intake.size - passed <= RESERVED);
});

test('a short upload, or a pod with little room, is counted nothing and refused nothing', async () => {
  const held = [];
  // A tenth of what is left free must cover it.
  for (const [size, budgetBytes] of [
    [GATHER_BYTES + 1, 11 * RESERVED],
    [GATHER_BYTES, 11 * RESERVED],
    [GATHER_BYTES + 1, 11 * RESERVED - 1],
  ]) {
    const { source, account, body } = uploading({ data: DATA.subarray(0, size), budgetBytes });
    source.push(null);
    assert.equal((await buffer(body)).length, size);
    held.push(account.held);
  }
  assert.deepEqual(held, [RESERVED, 0, 0]);
});

test('pieces are joined up to a size, or a number if they are tiny', async () => {
  async function writes(count: number, bytes: number) {
    const lengths = [];
    const gatherer = new Gatherer(({ length }) => lengths.push(length));
    for (let at = 0; at < count; at++) gatherer.add(Buffer.alloc(bytes));
    await turn();
    return lengths;
  }
  assert.deepEqual(await writes(GATHER_BYTES / PIECE_BYTES + 1, PIECE_BYTES), [GATHER_BYTES, PIECE_BYTES]);
  assert.deepEqual(await writes(MAX_GATHERED + 1, 1), [MAX_GATHERED, 1]);
});
