import assert from 'node:assert/strict';
import { createPrivateKey } from 'node:crypto';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { type Head, signCheckpoint } from '../../src/audit/log/checkpoint.ts';
import { chainFrame, Damage, FRAME, HEADER_BYTES, LINK_BYTES, segmentName } from '../../src/audit/log/format.ts';
import { verifyLog, verifyLogs } from '../../src/audit/verify.ts';
import { scratchDir } from '../support/scratch.ts';
import { dissect, entriesIn, writeLog } from './logs.ts';

const [log, other] = await Promise.all([writeLog(), writeLog()]);
const segments = dissect(log.folder);
const head = log.heads().at(-1)!;
const last = segments.at(-1)!;
const frames = segments.flatMap((segment) => segment.frames.map((frame, at) => ({ segment, frame, at })));
const RUNS = { seed: Number(process.env.FUZZ_SEED ?? 5), numRuns: Number(process.env.FUZZ_RUNS ?? 80) };

const copy = scratchDir();
/** A fresh copy of the log, with these files replaced or, where undefined, deleted. */
function changed(files: Record<string, Buffer | undefined>): string {
  rmSync(copy, { recursive: true });
  cpSync(log.folder, copy, { recursive: true });
  for (const [name, bytes] of Object.entries(files)) {
    if (bytes) writeFileSync(join(copy, name), bytes);
    else rmSync(join(copy, name));
  }
  return copy;
}

function damageIn(folder: string, heads: Head[] = []): Damage {
  try {
    verifyLog(folder, heads);
  } catch (error) {
    assert.ok(error instanceof Damage, String(error));
    return error;
  }
  assert.fail('the log verified');
}

const joined = ({ preamble }: typeof last, list: Buffer[]) => Buffer.concat([preamble, ...list]);
const offsetOf = (segment: typeof last, at: number) => joined(segment, segment.frames.slice(0, at)).length;

function assertPlace(damage: Damage, name: string, offset: number): void {
  assert.equal(basename(damage.file), name);
  assert.equal(damage.span?.[0], offset, damage.message);
  assert.ok(damage.message.includes(`${name}, byte ${offset}:`));
}

/** Mends the links, as anybody can. With the signing key, it also signs anew. */
function rechained(segment: typeof last, list: Buffer[], key?: ReturnType<typeof createPrivateKey>): Buffer {
  let link = segment.preamble.subarray(-LINK_BYTES);
  let records: number | undefined;
  const mended = list.map((frame) => {
    let parts = [frame.subarray(HEADER_BYTES, -LINK_BYTES)];
    if (frame[8] === FRAME.batch) records! += parts[0].readUInt32BE();
    if (frame[8] === FRAME.checkpoint) {
      const checkpoint = JSON.parse(parts[0].subarray(64).toString());
      records ??= checkpoint.records;
      if (key) parts = signCheckpoint({ ...checkpoint, records }, link, key);
    }
    const bytes = chainFrame(link, frame[8], parts);
    link = bytes.subarray(-LINK_BYTES);
    return bytes.subarray(LINK_BYTES);
  });
  return joined(segment, mended);
}

test('the untouched log verifies with no key, and against every head that was published', () => {
  assert.ok(segments.length >= 3);
  const verified = verifyLog(changed({}), log.heads());
  assert.deepEqual([verified.records, verified.pinnedRecords, verified.unsignedRecords], [24, 24, 0]);
});

test('any changed byte of a segment is found without a head, in its own frame', async () => {
  const change = fc.record({
    segment: fc.constantFrom(...segments),
    at: fc.nat(),
    bits: fc.integer({ min: 1, max: 255 }),
  });
  await fc.assert(
    fc.property(change, ({ segment, at, bits }) => {
      const bytes = Buffer.from(segment.bytes);
      bytes[at % bytes.length] ^= bits;
      const { file, span } = damageIn(changed({ [segment.name]: bytes }));
      assert.equal(basename(file), segment.name);
      assert.ok(span![0] <= at % bytes.length && at % bytes.length < span![1]);
    }),
    RUNS,
  );
});

test("every byte of the last frame and of the signer's key is covered too, so none passes for a torn write", () => {
  const signer = readFileSync(join(log.folder, 'signer.pub'));
  for (const [name, whole, from] of [
    [last.name, last.bytes, last.bytes.length - last.frames.at(-1)!.length],
    ['signer.pub', signer, 0],
  ] as const) {
    const folder = changed({});
    for (let at = from; at < whole.length; at++) {
      writeFileSync(join(folder, name), whole.with(at, whole[at] ^ 1));
      assert.ok(damageIn(folder).message.includes(name));
    }
  }
});

test('a dropped, repeated, reordered or spliced frame is found where it is', async () => {
  const foreign = dissect(other.folder).flatMap((segment) => segment.frames);
  const edit = fc.tuple(
    fc.constantFrom('drop', 'repeat', 'swap', 'insert', 'replace'),
    fc.constantFrom(...frames),
    fc.constantFrom(...foreign, ...frames.map(({ frame }) => frame)),
  );
  await fc.assert(
    fc.property(edit, ([kind, { segment, frame, at }, alien]) => {
      const next = segment.frames[at + 1];
      // The end of a segment is the business of the tests of cuts.
      fc.pre(alien !== frame && (next !== undefined || (kind !== 'drop' && kind !== 'swap')));
      const edits = {
        drop: [next],
        repeat: [frame, frame, next],
        swap: [next, frame],
        insert: [alien, frame, next],
        replace: [alien, next],
      };
      const list = segment.frames.toSpliced(at, 2, ...edits[kind].filter(Boolean));
      const damage = damageIn(changed({ [segment.name]: joined(segment, list) }));
      assertPlace(damage, segment.name, offsetOf(segment, kind === 'repeat' ? at + 1 : at));
    }),
    RUNS,
  );
});

test('a dropped, repeated, reordered or spliced segment is found and named', () => {
  const foreign = dissect(other.folder);
  for (const [at, { name, bytes }] of segments.entries()) {
    const named = (files: Record<string, Buffer | undefined>, heads?: Head[]) =>
      basename(damageIn(changed(files), heads).file);
    assert.equal(named({ [name]: undefined }, at === segments.length - 1 ? [head] : []), name);
    assert.equal(named({ [name]: (foreign[at] ?? foreign[0]).bytes }), name);
    assert.equal(named({ [segmentName(at + 2)]: bytes }), segmentName(at + 2));
    for (const later of segments.slice(at + 1)) assert.equal(named({ [name]: later.bytes, [later.name]: bytes }), name);
  }
  assert.match(
    damageIn(changed(Object.fromEntries(segments.map(({ name }) => [name, undefined])))).message,
    /no segment/,
  );
});

test('a cut anywhere is found given a head, and without one in any segment but the last', async () => {
  const boundaries = frames.map(({ segment, at }) => ({ segment, at: offsetOf(segment, at) }));
  const cut = fc.oneof(
    fc.constantFrom(...boundaries),
    fc.record({ segment: fc.constantFrom(...segments), at: fc.nat() }),
  );
  await fc.assert(
    fc.property(cut, ({ segment, at }) => {
      const shorter = { [segment.name]: segment.bytes.subarray(0, at % segment.bytes.length) };
      if (segment !== last) assert.ok(damageIn(changed(shorter)).message.includes(segment.name));
      const later = segments.slice(segments.indexOf(segment) + 1).map(({ name }) => [name, undefined]);
      assert.match(
        damageIn(changed({ ...shorter, ...Object.fromEntries(later) }), [head]).message,
        /cut|not the start/,
      );
    }),
    RUNS,
  );
});

test('without a head a cut tail verifies, and the result claims no more than it saw', () => {
  const verified = verifyLog(changed({ [last.name]: undefined }));
  assert.equal(verified.pinnedRecords, undefined);
  assert.ok(verified.segments < segments.length);
});

test('mending the links after dropping a batch is found at the next signature', () => {
  const [first] = segments;
  const at = first.frames.findIndex((frame) => frame[8] === FRAME.batch);
  const damage = damageIn(changed({ [first.name]: rechained(first, first.frames.toSpliced(at, 1)) }));
  assert.match(damage.message, /0000000001\.seg, byte \d+: a signature does not hold/);
});

test('a thief of the signing key is found by a head, and by whoever decrypts', async () => {
  const [first, ...rest] = segments;
  const key = createPrivateKey(readFileSync(join(log.stateDir, 'audit-signer.key')));
  const list = first.frames.toSpliced(
    first.frames.findIndex((frame) => frame[8] === FRAME.batch),
    1,
  );
  const folder = changed({
    [first.name]: rechained(first, list, key),
    ...Object.fromEntries(rest.map(({ name }) => [name, undefined])),
  });
  assert.ok(verifyLog(folder).records > 0);
  assert.match(damageIn(folder, [log.heads()[1]]).message, /cut or rewritten/);
  await assert.rejects(entriesIn(folder), /a batch was changed or moved/);
});

test("a whole log put in another's place is found by the head's signer", () => {
  assert.match(damageIn(other.folder, [head]).message, /the signer is \w+, but the head names/);
  assert.match((verifyLogs(other.folder, [head]).at(-1) as any).damage, /whose log is not here/);
});

test('noise after a sound start is damage or a torn frame, and never a crash or a record', async () => {
  await fc.assert(
    fc.property(fc.uint8Array({ minLength: 1, maxLength: 200 }), fc.option(fc.nat(255)), (noise, type) => {
      const link = last.bytes.subarray(-LINK_BYTES);
      const tail = type === null ? noise : chainFrame(link, type % 5, [Buffer.from(noise)]).subarray(LINK_BYTES);
      const [verdict] = verifyLogs(changed({ [last.name]: Buffer.concat([last.bytes, tail]) }), []);
      if (!('damage' in verdict)) assert.equal(verdict.records - verdict.unsignedRecords, 24);
    }),
    RUNS,
  );
});
