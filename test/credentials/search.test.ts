import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { Search, type Span } from '../../src/credentials/search.ts';
import { Secrets } from '../../src/credentials/secrets.ts';
import { MIN_MASKED_BYTES } from '../../src/credentials/spellings.ts';
import { Scanner } from '../../src/gateway/guard/scanner.ts';
import { cutAt, runs } from './guarded.ts';

function spansOf(search: Search, data: Buffer): string[] {
  const found: Span[] = [];
  search.find(data, 0, found);
  return found.map(String).toSorted();
}

test('a needle of any length is found at any place, up to either end of the data', () => {
  for (let length = MIN_MASKED_BYTES; length <= 72; length++) {
    const needle = Buffer.from(Array.from({ length }, (_, at) => 255 - 3 * at));
    const search = new Search([needle]);
    for (let before = 0; before <= 5 * length; before++) {
      for (const after of [0, 1, 2, 5 * length]) {
        const data = Buffer.concat([Buffer.alloc(before), needle, Buffer.alloc(after)]);
        assert.deepEqual(spansOf(search, data), [`${before},${before + length}`]);
      }
    }
    for (let count = 1; count < length; count++) {
      assert.equal(search.unfinished(needle.subarray(0, count)), count);
      assert.equal(search.unfinished(Buffer.concat([Buffer.alloc(9), needle.subarray(0, count)])), count);
    }
  }
});

test('a short secret is found in a stream that is cut at any two places', () => {
  for (const secret of ['q7Zx2k', 'q7Zx2kW', 'qq7qqé']) {
    const [secrets, data] = [Secrets.of([secret]), Buffer.from(`...q${secret}...`)];
    for (let cuts = 0; cuts < data.length ** 2; cuts++) {
      const scanner = new Scanner(secrets);
      const chunks = cutAt(data, [cuts % data.length, Math.floor(cuts / data.length)]);
      assert.deepEqual(
        chunks.flatMap((chunk) => scanner.scan(chunk) ?? []),
        [[4, data.length - 3]],
      );
    }
  }
});

test('among short and long needles that nearly match, it finds what trying each place finds', () => {
  const bytes = (minLength: number, maxLength: number) =>
    fc.array(fc.constantFrom(0, 0x61, 0xff), { minLength, maxLength, size: 'max' }).map((list) => Buffer.from(list));
  const needleLists = fc.array(fc.oneof(bytes(MIN_MASKED_BYTES, 24), bytes(24, 90)), { minLength: 1, maxLength: 4 });
  const partLists = fc.array(fc.tuple(bytes(0, 30), fc.nat(), fc.nat(120)));
  const property = fc.property(needleLists, partLists, (needles, parts) => {
    const data = Buffer.concat(
      parts.flatMap(([filler, which, length]) => [filler, needles[which % needles.length].subarray(0, length)]),
    );
    const spans: string[] = [];
    let unfinished = 0;
    for (const needle of needles) {
      for (let at = 0; at < data.length; at++) {
        const piece = data.subarray(at, at + needle.length);
        if (!piece.equals(needle.subarray(0, piece.length))) continue;
        if (piece.length === needle.length) spans.push(`${at},${at + needle.length}`);
        else unfinished = Math.max(unfinished, piece.length);
      }
    }
    const search = new Search(needles);
    assert.deepEqual([spansOf(search, data), search.unfinished(data)], [spans.toSorted(), unfinished]);
  });
  fc.assert(property, runs(300));
});
