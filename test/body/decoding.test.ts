import assert from 'node:assert/strict';
import { it } from 'node:test';
import { crc32, gzipSync } from 'node:zlib';
import { decode } from '../../src/policy/body/coding.ts';
import { parseForm } from '../../src/policy/body/form.ts';
import { parseJson } from '../../src/policy/body/json.ts';
import { MAX_JSON_NODES, MAX_NESTING } from '../../src/policy/body/limits.ts';
import { exactNumber } from '../../src/policy/body/number.ts';
import { RequestBody } from '../../src/policy/body/request-body.ts';
import { allowed, condition, JSON_TYPE, judging, refused } from './rule.ts';

const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const decoded = (bytes: Buffer, coding: string) => {
  const plain = decode(bytes, coding, 100);
  return Buffer.isBuffer(plain) ? plain.toString() : plain.reason;
};
const judge = judging({ body: { contentTypes: ['*'] }, evidence: [''] });

it("reads past a gzip header's extra field and checksum", () => {
  const stream = gzipSync('{}');
  const header = Buffer.concat([stream.subarray(0, 10), hex('0400 4142 0000')]).fill(6, 3, 4);
  const checksum = Buffer.from(Uint16Array.of(crc32(header)).buffer);
  assert.equal(decoded(Buffer.concat([header, checksum, stream.subarray(10)]), 'gzip'), '{}');
});

it('refuses gzip with another magic number or method, a reserved flag, or a wrong length', () => {
  const changed = (at: number, byte: number) => decoded(gzipSync('{}').fill(byte, at, at + 1), 'gzip');
  assert.equal(changed(3, 1), '{}');
  const length = gzipSync('{}').length - 4;
  assert.deepEqual([changed(0, 0), changed(2, 7), changed(3, 32), changed(length, 3)], Array(4).fill('body-malformed'));
});

it('finds the end of a zstd frame past a dictionary id and a block of one repeated byte', () => {
  const frame = '28b52ffd 21 00 05 2b0000 31';
  assert.equal(decoded(hex(frame), 'zstd'), '11111');
  assert.equal(decoded(hex(frame + frame), 'zstd'), 'body-malformed');
});

it('refuses a skippable zstd frame, even one that is as long as a real frame would be', () => {
  assert.equal(decoded(hex('502a4d18 20000000 00 e10000'.padEnd(83, '0')), 'zstd'), 'body-malformed');
});

it('takes "identity" and an empty Content-Encoding for none', () => {
  for (const coding of ['Identity', '']) allowed(judge({}, { headers: ['content-encoding', coding] }));
});

it('decodes again for a cap that is one byte larger than one that the body passed', () => {
  const body = new RequestBody(gzipSync('12345'), JSON_TYPE, 'gzip');
  assert.deepEqual([body.document(4).reason, body.document(5).value], ['body-too-large', 12_345]);
});

it('reads a Content-Type whole: its type, and each parameter that mentions a charset', () => {
  for (const parameter of ['charset=utf8', 'charset=utf-8', 'version=2'])
    allowed(judge({}, { type: `${JSON_TYPE}; ${parameter}` }));
  for (const parameter of ['charset=utf-8-mac', 'x-charset=utf-8'])
    refused(judge({}, { type: `${JSON_TYPE}; ${parameter}` }), 'body-malformed', /charset/);
  refused(judge({}, { type: 'x-application/json' }), 'content-type-not-allowed');
});

it('tells the strings of a list from keys, and refuses one that never ends', () => {
  assert.deepEqual(parseJson('["a","a"]').value, ['a', 'a']);
  refused(parseJson('["a'), 'body-malformed', /not JSON/);
});

it('counts keys among the nodes of a JSON body', () => {
  const rest = '[],'.repeat(MAX_JSON_NODES - 3);
  assert.equal(parseJson(`[${rest}{"a":1}]`).reason, undefined);
  refused(parseJson(`[${rest}{"a":1,"b":1}]`), 'body-malformed', /objects, arrays and keys/);
});

it('takes a number in any exact spelling, and none that a 64-bit integer could be', () => {
  const exact = ['0.0', '-0e5', '0.0000001', '0.010', '18446744073709556000'];
  assert.deepEqual(exact.map(exactNumber), exact.map(Number));
  for (const text of ['1 ', '18446744073709552000']) assert.equal(exactNumber(text), undefined, text);
  refused(parseJson('[1E999]'), 'body-malformed', /compared exactly/);
});

it('tells form fields apart down to the last bracket that is allowed', () => {
  const form = (depth: number) =>
    parseForm(['x', 'y'].map((last) => `a${'[b]'.repeat(depth - 1)}[${last}]=1`).join('&'));
  assert.equal(Object.keys(form(MAX_NESTING).value).length, 2);
  refused(form(MAX_NESTING + 1), 'body-malformed', /field named/);
});

it('refuses "__proto__" in a form only as a whole name', () => {
  assert.deepEqual(parseForm('__proto__x=1').value, { __proto__x: '1' });
  refused(parseForm('__proto__=1'), 'body-malformed', /field named/);
});

it('guards in the query only the first step of a pointer, and lets the query repeat a string', () => {
  const shown = judging({ body: { contentTypes: ['*'] }, evidence: ['/a~0/b'] });
  assert.deepEqual(allowed(shown({ 'a~': { b: 1 }, s: 'x' }, { target: '/a?b=2&s=x' })).evidence, { '/a~0/b': 1 });
  for (const query of ['a~=1', 's=y']) refused(shown({ s: 'x' }, { target: `/a?${query}` }), 'query-not-allowed');
});

it('records no evidence for a rule that asks for none', () => {
  assert.equal(allowed(judging(condition('body.a'))({ a: true })).evidence, undefined);
});

it('refuses a form in which any one value is not UTF-8', () => {
  assert.deepEqual(parseForm('a=1&b=%C3%A9').value, { a: '1', b: 'é' });
  refused(parseForm('a=1&b=%E9'), 'body-malformed', /UTF-8/);
});
