import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import zlib from 'node:zlib';
import { Budget } from '../../src/gateway/budget.ts';
import { EXPANSION_ALLOWANCE_BYTES, MAX_HELD_BYTES } from '../../src/gateway/guard/compressed-body.ts';
import { HARMLESS_BYTES } from '../../src/gateway/guard/scanner.ts';
import { eventually } from '../support/eventually.ts';
import { CODINGS, type Coding, cutAt, guarded, packInPieces, unpackPart } from './guarded.ts';

const SECRET = 'sk-live-Zq81mXo47TbW';
const TOO_MUCH = SECRET.slice(0, HARMLESS_BYTES + 1);

const verdict = (coding: string, ...chunks: Buffer[]) => guarded([SECRET]).answer(['content-encoding', coding], chunks);

for (const coding of Object.keys(CODINGS) as Coding[]) {
  const headers = ['content-encoding', coding];
  const { pack } = CODINGS[coding];

  test(`${coding}: cut at any byte, an echo stops before it can be read and a near miss passes untouched`, async () => {
    const [echo, miss] = [SECRET, SECRET.slice(0, -1)].map((text) => pack(`{"key":"${text}"}`));
    const tries = Array.from(echo, async (_, cut) => {
      const [stopped, passed] = [guarded([SECRET]), guarded([SECRET])];
      assert.equal(await stopped.answer(headers, cutAt(echo, [cut])), 'response-unsafe');
      assert.ok(!stopped.seen.body.includes(TOO_MUCH), `cut at ${cut}`);
      assert.ok(!(await unpackPart(coding, stopped.seen.body)).includes(TOO_MUCH), `cut at ${cut}`);
      assert.equal(await passed.answer(headers, cutAt(miss, [cut, cut + 1])), undefined);
      assert.deepEqual(passed.seen.body, miss);
    });
    await Promise.all(tries);
  });

  test(`${coding}: each flushed event is passed on before the next, until one begins the secret`, async () => {
    const events = ['data: one\n\n', 'no line end, s', `${'long '.repeat(60_000)}\n`];
    const chunks = await packInPieces(coding, [...events, SECRET.slice(0, 9), SECRET.slice(9)]);
    const { guard, seen, done } = guarded([SECRET]);
    guard.start(200, 'OK', headers);
    for (const [at, chunk] of chunks.entries()) {
      guard.write(chunk);
      if (at < events.length) await eventually(() => seen.body.equals(Buffer.concat(chunks.slice(0, at + 1))));
    }
    assert.equal((await done)?.reason, 'response-unsafe');
    assert.equal(String(await unpackPart(coding, seen.body)), events.join(''));
  });

  test(`${coding}: an echo after the end of the data, or data that is broken, stops the answer`, async () => {
    assert.equal(await verdict(coding, Buffer.concat([pack('fine'), pack(`${SECRET} ${SECRET}`)])), 'response-unsafe');
    assert.equal(await verdict(coding, pack('fine'), pack(`${SECRET} ${SECRET}`)), 'response-unsafe');
    assert.equal(await verdict(coding, pack('fine'), Buffer.alloc(9), pack(SECRET)), 'response-unsafe');
    assert.equal(await verdict(coding, Buffer.alloc(40, 0xff)), 'response-unsafe');
  });
}

test('several gzip members, several zstd frames and deflate without its wrapper pass', async () => {
  const skippable = Buffer.from('502a4d18020000006869', 'hex');
  const summed = zlib.zstdCompressSync('a'.repeat(300_000), { params: { [zlib.constants.ZSTD_c_checksumFlag]: 1 } });
  const frames = [summed, skippable, zlib.zstdCompressSync('two')];
  const members = [zlib.gzipSync('one'), zlib.gzipSync('two')];
  assert.equal(await verdict('gzip', ...members), undefined);
  assert.equal(await verdict('GZIP', Buffer.concat(members)), undefined);
  assert.equal(await verdict('zstd', ...frames), undefined);
  assert.equal(await verdict('zstd', Buffer.concat(frames)), undefined);
  assert.equal(await verdict('deflate', zlib.deflateRawSync('one')), undefined);
  assert.equal(await verdict('deflate', zlib.deflateRawSync(SECRET)), 'response-unsafe');
});

test("a secret in gzip's file name, or in a zstd block that never ends, is not passed on", async () => {
  const plain = zlib.gzipSync('fine');
  const named = Buffer.concat([plain.subarray(0, 10), Buffer.from(`${SECRET}\0`), plain.subarray(10)]);
  named[3] = 8;
  assert.equal(await verdict('gzip', named), 'response-unsafe');
  assert.equal(await verdict('gzip', ...cutAt(named, [20])), 'response-unsafe');
  assert.equal(await verdict('zstd', zlib.zstdCompressSync('x'.repeat(999)).subarray(0, -1)), 'response-unsafe');
});

test('a coding that cannot be read is refused before the head, unless there is no body or no credential', async () => {
  for (const headers of [
    ['content-encoding', 'compress'],
    ['content-encoding', 'gzip, br'],
    ['content-encoding', 'gzip', 'content-encoding', 'gzip'],
    ['grpc-encoding', 'gzip'],
  ]) {
    const { answer, seen } = guarded([SECRET]);
    assert.equal(await answer(headers, ['.']), 'response-unsafe');
    assert.equal(seen.head, undefined);
    assert.equal(await guarded([SECRET], {}, 'HEAD').answer(headers, []), undefined);
    assert.equal(await guarded(undefined, { response: { maxBytes: 9 } }).answer(headers, ['.']), undefined);
  }
  assert.equal(await verdict('identity', Buffer.from('plain')), undefined);
});

test('a slow agent pauses a compressed download, and gets all of it', async () => {
  const packed = zlib.gzipSync(randomBytes(4 * 1024 * 1024), { level: 1 });
  const { guard, seen, done } = guarded([SECRET]);
  seen.accepting = false;
  guard.start(200, 'OK', ['content-encoding', 'gzip']);
  let pauses = 0;
  const draining = setInterval(() => seen.drain(), 2);
  for (let at = 0; at < packed.length; at += 65_536) {
    if (guard.write(packed.subarray(at, at + 65_536))) continue;
    pauses++;
    await new Promise<void>((resolve) => guard.onDrain(resolve));
  }
  guard.end([]);
  assert.equal(await done.finally(() => clearInterval(draining)), undefined);
  assert.ok(pauses > 0 && seen.body.equals(packed));
});

test('what waits for a possible secret is limited', async () => {
  const [beginning] = await packInPieces('gzip', [SECRET.slice(0, 9)]);
  const emptyBlocks = (bytes: number) => Buffer.alloc(bytes - (bytes % 5), Buffer.from([0, 0, 0, 0xff, 0xff]));
  assert.equal(await verdict('gzip', beginning, emptyBlocks(MAX_HELD_BYTES - 100)), undefined);
  assert.equal(await verdict('gzip', beginning, emptyBlocks(MAX_HELD_BYTES + 5)), 'response-unsafe');
});

test('a body may grow without limit only up to the allowance', async () => {
  const part = zlib.zstdCompressSync(Buffer.alloc(EXPANSION_ALLOWANCE_BYTES / 16));
  assert.equal(await verdict('zstd', ...Array(16).fill(part)), undefined);
  assert.equal(await verdict('zstd', ...Array(17).fill(part)), 'response-unsafe');
});

test("what a decoder keeps counts toward the pod's memory, until the call has ended", async () => {
  const MIB = 1024 * 1024;
  const brotli = (bytes: number, window: number) =>
    zlib.brotliCompressSync(Buffer.alloc(bytes), {
      params: { [zlib.constants.BROTLI_PARAM_LGWIN]: window, [zlib.constants.BROTLI_PARAM_QUALITY]: 3 },
    });
  const account = new Budget(12 * MIB).accountOf('pod');
  const open = () => guarded([SECRET], {}, 'GET', account);
  const [first, second, third] = [open(), open(), open()];
  assert.equal(await first.answer(['content-encoding', 'br'], [brotli(9 * MIB, 22)]), undefined);
  assert.equal(account.held, 4 * MIB);
  assert.equal(await second.answer(['content-encoding', 'br'], [brotli(3 * MIB, 24)]), 'agent-limit');
  assert.equal(account.held, 4 * MIB);
  first.guard.release!();
  assert.equal(
    await third.answer(['content-encoding', 'zstd'], [zlib.zstdCompressSync(Buffer.alloc(3 * MIB))]),
    undefined,
  );
  for (const { guard } of [first, second, third]) guard.release!();
  assert.equal(account.held, 0);
});
