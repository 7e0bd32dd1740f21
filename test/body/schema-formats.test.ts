import assert from 'node:assert/strict';
import { it } from 'node:test';
import { MAX_SCHEMA_STEPS } from '../../src/policy/body/limits.ts';
import { FORMATS } from '../../src/policy/body/schema/formats.ts';
import { describing, imported, posting } from '../import/imported.ts';
import { allowed, FORM_TYPE, judging, refused } from './rule.ts';

const rule = (to: object) => ({
  body: { contentTypes: ['*'], maxBytes: 1 << 26, schema: { properties: { to } } },
});

/** What fits, and what comes nearest without fitting. */
const CASES: Record<string, [unknown[], unknown[]]> = {
  date: [['2028-02-29'], ['2027-02-29', '2027-1-1']],
  time: [['23:59:60Z'], ['12:00:00']],
  'date-time': [['2027-01-04T12:00:00.5+01:00'], ['2027-01-04', '2027-01-04T24:00:00Z']],
  duration: [['P1DT2H'], ['P', '2h']],
  email: [['a.b+c@example.test'], ['a@example.test, b@example.test', 'a@example.test\n', 'é@example.test']],
  'idn-email': [['é@exämple.test'], ['é', 'é@a.test\u0085']],
  hostname: [['a-b.example.test'], ['a_b.test', 'a.test/b', `${'a'.repeat(64)}.test`]],
  'idn-hostname': [['exämple.test'], ['ä.test/b', 'ä／b.test', `${'ä'.repeat(60)}.test`, 'ä'.repeat(255)]],
  ipv4: [['192.0.2.1'], ['192.0.2.01', '192.0.513']],
  ipv6: [['2001:db8::1'], ['2001::db8::1']],
  uri: [
    ['https://example.test/a?b#c', 'mailto:a@example.test'],
    ['/a', 'https://a.test\\@b.test', 'a:é'],
  ],
  url: [['https://example.test/a'], ['example.test']],
  'uri-reference': [['../a'], ['a b']],
  iri: [['https://example.test/é'], ['é', 'é://a']],
  'iri-reference': [['../é'], ['é a']],
  'uri-template': [['/a/{b}'], ['/a/{b']],
  uuid: [['123e4567-e89b-12d3-a456-426614174000'], ['123e4567e89b12d3a456426614174000']],
  'json-pointer': [['/a~1b'], ['/a~2']],
  'relative-json-pointer': [['1/a'], ['/a']],
  regex: [['^(a|b)+$'], ['(a']],
  byte: [
    ['', 'YQ==', 'YWJj', 'YQ', 'a-_b'],
    ['Y', 'YQ=', 'Y===', '!!!\nYWJj'],
  ],
  binary: [['\u0000'], []],
  password: [['any text'], []],
  int8: [
    [-128, 127],
    [-129, 128],
  ],
  int16: [[32_767], [32_768]],
  int32: [
    [-(2 ** 31), '2147483647'],
    [2 ** 31, '2147483648', 1.5, '1e3', ''],
  ],
  int64: [
    ['9223372036854775807', 1],
    ['9223372036854775808', 1e30],
  ],
  uint8: [[255], [256, -1]],
  uint16: [[65_535], [65_536]],
  uint32: [[2 ** 32 - 1], [2 ** 32]],
  uint64: [['18446744073709551615'], ['18446744073709551616', '-1']],
  'unix-time': [[1_800_000_000], [0.5, 'now']],
  float: [
    [3e38, '-1.5'],
    [4e38, 'NaN'],
  ],
  double: [
    [1e308, '1E3'],
    ['1e309', '0x10'],
  ],
};

it('each format takes what fits it, and nothing else', () => {
  assert.deepEqual(Object.keys(CASES).sort(), [...FORMATS.keys()].sort());
  for (const [format, [fitting, others]] of Object.entries(CASES)) {
    const judge = judging(rule({ format }));
    for (const to of fitting) allowed(judge({ to }));
    for (const to of others)
      refused(judge({ to }), 'schema-failed', new RegExp(`"/to" must have the format "${format}"`));
  }
});

it('a format implies its type, and holds in branches and in forms', () => {
  for (const to of [['nobody'], 1, null])
    refused(judging(rule({ format: 'email' }))({ to }), 'schema-failed', /must be string/);
  allowed(judging(rule({ type: ['string', 'null'], format: 'email' }))({ to: null }));
  const either = judging(rule({ anyOf: [{ format: 'ipv4' }, { format: 'int8' }] }));
  for (const to of ['192.0.2.1', '7']) allowed(either(`to=${to}`, { type: FORM_TYPE }));
  refused(either('to=700', { type: FORM_TYPE }), 'schema-failed', /format/);
});

it('a format lets in no type that the keywords beside it say nothing of', () => {
  for (const schema of [{ maximum: 100, format: 'int32' }, { allOf: [{ maximum: 100 }, { format: 'int32' }] }]) {
    allowed(judging(rule(schema))({ to: 99 }));
    refused(judging(rule(schema))({ to: '999' }), 'schema-failed', /must be number/);
  }
  refused(judging(rule({ pattern: '^1$', format: 'int32' }))({ to: 2 }), 'schema-failed', /must be string/);
});

it('an unknown format and contentSchema leave a stored permission valid, and the rest of it enforced', () => {
  for (const idle of [{ format: 'phone' }, { format: 'toString' }, { format: 1 }, { contentSchema: { a: 1 } }]) {
    const judge = judging(rule({ ...idle, maxLength: 3 }));
    allowed(judge({ to: 'any' }));
    refused(judge({ to: 'more' }), 'schema-failed', /3 characters/);
  }
});

it('a format is charged for its text, so that the budget ends a long one', () => {
  for (const [format, start, characters] of [
    ['uri', 'data:', 2 * MAX_SCHEMA_STEPS],
    ['regex', '', MAX_SCHEMA_STEPS / 64],
    ['iri', 'data:', MAX_SCHEMA_STEPS / 2],
    ['byte', '', 42_680_000],
  ] as const) {
    const judge = judging(rule({ type: 'string', format }));
    allowed(judge({ to: start.padEnd(0.95 * characters, 'a') }));
    refused(judge({ to: start.padEnd(characters, 'a') }), 'schema-failed', /steps/);
  }
  allowed(judging(rule({ format: 'byte' }))({ to: 'a'.repeat(12 << 20) }));
  const many = judging(rule({ items: { format: 'int8' } }));
  const list = (item: unknown) => ({ to: Array.from({ length: MAX_SCHEMA_STEPS / 8 }, () => item) });
  allowed(many(list(1)));
  refused(many(list('1')), 'schema-failed', /steps/);
});

it('an import keeps the formats that are checked, and names the others', () => {
  const properties = { to: { type: 'string', format: 'email' }, phone: { type: 'string', format: 'phone' } };
  const { judge, notes } = imported(describing({ '/a': posting({ properties }) }));
  assert.equal(judge('POST /a', { body: { to: 'a@example.test', phone: 'any' } }), 'allow');
  assert.equal(judge('POST /a', { body: { to: 'nobody' } }), 'schema-failed');
  assert.deepEqual(notes, ['keyword-dropped POST /a']);
});
