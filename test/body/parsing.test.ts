import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { brotliCompressSync, constants, deflateSync, gzipSync, zstdCompressSync } from 'node:zlib';
import { MAX_EVIDENCE_LENGTH, MAX_JSON_NODES, MAX_NESTING } from '../../src/policy/body/limits.ts';
import { MAX_QUERY_PARAMETERS } from '../../src/policy/query.ts';
import { allowed, FORM_TYPE, judging, problemsOf, refused } from './rule.ts';

const parsed = (body = {}) => ({ body: { contentTypes: ['*'], ...body }, evidence: [''] });
const judge = judging(parsed());
const valueOf = (...args: Parameters<typeof judge>) => allowed(judge(...args)).evidence?.[''];

describe('JSON', () => {
  it('is read as JSON.parse reads it', () => {
    const text = String.raw` {"a\"b\\": [1, -0.5, 1e3, "x\\"], "é": {"a": null}, "a": "\ud83d\ude00", "constructor": {}} `;
    assert.deepEqual(valueOf(text), JSON.parse(text));
  });

  for (const [text, detail] of [
    ['{"a":1,"a":2}', /"a" twice/],
    [String.raw`{"a":1,"\u0061":2}`, /"a" twice/],
    ['[{"x":{"a":1,"b":{"a":1},"a":2}}]', /"a" twice/],
    ['{"amount":1,"Amount":2}', /both "amount" and "Amount"/],
    ['{"k":1,"\u212a":2}', /both/],
    ['{"s":1,"ſ":2}', /both/],
    ['{"id":1,"İd":2}', /both/],
    ['{"id":1,"ıd":2}', /both/],
    ['{"ß":1,"ẞ":2}', /both/],
    ['{"__proto__":{"admin":true}}', /__proto__/],
    [String.raw`{"admin\u0000x":1}`, /may not have the key/],
    [String.raw`["admin\ud800"]`, /surrogate/],
    ['\ufeff{}', /byte order mark/],
    ['{"a":1}{"a":2}', /not JSON/],
    ['{"a":1,}', /not JSON/],
    ['{/**/}', /not JSON/],
    ['[NaN]', /not JSON/],
    [' ', /not JSON/],
  ] as const) {
    it(`refuses ${JSON.stringify(text)}`, () => refused(judge(text), 'body-malformed', detail));
  }

  it('takes only numbers that compare as they are written', () => {
    for (const text of [
      '9007199254740991',
      '0.1',
      '1.50000000000000000000',
      '0.30000000000000004',
      '1E+2',
      '1e308',
      '-0',
    ]) {
      allowed(judge(`[${text}]`));
    }
    for (const text of ['9007199254740992', '-9007199254740993', '100.00000000000000001', '1e999', '1e-999', '1e18']) {
      refused(judge(`[${text}]`), 'body-malformed', /cannot be compared exactly/);
    }
  });

  it('refuses bytes that are not UTF-8', () => {
    for (const hex of ['c0af', 'ff', 'eda080'])
      refused(judge(Buffer.from(`22${hex}22`, 'hex')), 'body-malformed', /UTF-8/);
    refused(judge(Buffer.from('{"a":1}', 'utf16le')), 'body-malformed');
  });

  it('limits nesting and the number of nodes', () => {
    const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
    allowed(judge(nested(MAX_NESTING)));
    refused(judge(nested(MAX_NESTING + 1)), 'body-malformed', /levels deep/);
    const nodes = (count: number) => `[${'[],'.repeat(count - 1)}0]`;
    allowed(judge(nodes(MAX_JSON_NODES)));
    refused(judge(nodes(MAX_JSON_NODES + 1)), 'body-malformed', /objects, arrays and keys/);
  });
});

describe('a form', () => {
  const type = FORM_TYPE;

  it('has flat names and string values', () => {
    const value = valueOf('amount=5&metadata%5Ba%5D=x+y%3B&metadata[b]=%C3%A9&tags[]=1&flag', { type });
    assert.deepEqual(value, { amount: '5', 'metadata[a]': 'x y;', 'metadata[b]': 'é', 'tags[]': '1', flag: '' });
  });

  const twice = [
    'a=1&a=2',
    'a=1&%61=2',
    'a=1&A=2',
    'a=1&a[]=2',
    'a=1&a[0]=2',
    'a[b][c]=1&a[b]=2',
    'a_b=1&a.b=2',
    'a=1&+a=2',
  ];
  const unclear = ['a=1;b=2', 'a=%', 'a=%ff', 'a=é', 'a=1\n', '[a]=1', 'a[b=1', 'a[b]c=1', '=1', 'a[__proto__][b]=1'];
  for (const text of [...twice, ...unclear, '{"a":"&b=1&"}']) {
    it(`refuses ${JSON.stringify(text)}`, () => refused(judge(text, { type }), 'body-malformed', /form/));
  }

  it('has no more fields than servers read', () => {
    const form = (count: number) => Array.from({ length: count }, (_, at) => `f${at}=1`).join('&');
    allowed(judge(form(MAX_QUERY_PARAMETERS), { type }));
    refused(judge(form(MAX_QUERY_PARAMETERS + 1), { type }), 'body-malformed', /at most 1000 fields/);
  });
});

it('refuses a method override', () => {
  allowed(judge({ method: 'DELETE', nested: { _method: 'DELETE' } }));
  refused(judge({ _method: 'DELETE' }), 'body-malformed', /overrides the method/);
  for (const name of ['_method', '_METHOD', '.method', '%5Fmethod[]']) {
    refused(judge(`${name}=DELETE`, { type: FORM_TYPE }), 'body-malformed', /overrides the method/);
  }
});

it('reads JSON and forms in UTF-8, and nothing else', () => {
  for (const type of [
    'application/JSON; charset="UTF-8"',
    'application/merge-patch+json',
    'application/x-amz-json-1.1',
  ]) {
    allowed(judge({}, { type }));
  }
  for (const parameter of [
    'charset=utf-16',
    'charset=utf-8; charset=utf-7',
    "charset*=''utf-7",
    'x="charset=ibm037"',
  ]) {
    refused(judge({}, { type: `application/json; ${parameter}` }), 'body-malformed', /charset/);
  }
  for (const type of ['text/plain', 'multipart/form-data; boundary=x', 'application/xml', 'application/json-seq']) {
    refused(judge({}, { type }), 'content-type-not-allowed', /JSON or a URL-encoded form/);
  }
});

for (const [coding, compress] of Object.entries({ gzip: gzipSync, br: brotliCompressSync, zstd: zstdCompressSync })) {
  describe(coding, () => {
    const headers = ['content-encoding', coding];
    const stream = compress('{"a":"0123456789"}');

    it('is decoded', () => assert.deepEqual(valueOf(stream, { headers }), { a: '0123456789' }));

    it('must be exactly one whole stream', () => {
      for (const parts of [
        [stream, Buffer.alloc(1)],
        [stream, compress(' ')],
        [compress(''), stream],
      ]) {
        refused(judge(Buffer.concat(parts), { headers }), 'body-malformed', new RegExp(coding));
      }
      for (let end = 1; end < stream.length; end++)
        refused(judge(stream.subarray(0, end), { headers }), 'body-malformed');
    });

    it('is held to the cap of each rule', () => {
      const text = (length: number) => compress(`"${'x'.repeat(length - 2)}"`);
      const small = judging(parsed({ maxBytes: 1000 }));
      allowed(small(text(1000), { headers }));
      refused(small(text(1001), { headers }), 'body-too-large', /1000 bytes once decoded/);
      const never = { conditions: [{ expression: 'false' }] };
      for (const order of [(rules: object[]) => rules, (rules: object[]) => rules.toReversed()]) {
        allowed(judging(...order([parsed({ maxBytes: 1000 }), parsed({ maxBytes: 2000 })]))(text(1500), { headers }));
        const strict = judging(...order([parsed({ maxBytes: 1000 }), { ...parsed({ maxBytes: 2000 }), ...never }]));
        assert.ok('reason' in strict(text(1500), { headers }));
      }
    });
  });
}

it('reads a gzip header with a file name, and checks the checksum', () => {
  const stream = gzipSync('{}');
  const named = Buffer.concat([stream.subarray(0, 10), Buffer.from('a.json\0'), stream.subarray(10)]).fill(8, 3, 4);
  const headers = ['content-encoding', 'GZIP'];
  allowed(judge(named, { headers }));
  named[named.length - 5] ^= 1;
  refused(judge(named, { headers }), 'body-malformed');
});

it('refuses other codings, stacked ones, and a zstd window over 8 MiB', () => {
  refused(
    judge(deflateSync('{}'), { headers: ['content-encoding', 'deflate'] }),
    'body-malformed',
    /gzip, br and zstd/,
  );
  refused(judge(gzipSync(gzipSync('{}')), { headers: ['content-encoding', 'gzip, gzip'] }), 'body-malformed');
  const params = { [constants.ZSTD_c_contentSizeFlag]: 0 };
  const frame = (windowLog: number) => zstdCompressSync('{}', { params }).fill((windowLog - 10) << 3, 5, 6);
  allowed(judge(frame(23), { headers: ['content-encoding', 'zstd'] }));
  refused(judge(frame(24), { headers: ['content-encoding', 'zstd'] }), 'body-malformed');
});

describe('evidence', () => {
  const shown = judging({ body: { contentTypes: ['*'] }, evidence: ['/amount', '/to/0', '/a~1b', '/toString'] });

  it('holds what the pointers find, in any spelling', () => {
    const { evidence } = allowed(shown({ Amount: 5, to: ['x'], 'a/b': null }));
    assert.deepEqual(evidence, { '/amount': 5, '/to/0': 'x', '/a~1b': null });
    assert.deepEqual(allowed(shown('amount[x]=9', { type: FORM_TYPE })).evidence, { '/amount': { 'amount[x]': '9' } });
    assert.deepEqual(allowed(shown('')).evidence, {});
  });

  it('says where it cuts a long value', () => {
    const amount = 'x'.repeat(MAX_EVIDENCE_LENGTH);
    assert.equal(allowed(shown({ amount })).evidence?.['/amount'], amount);
    assert.equal(allowed(shown({ amount: `${amount}y` })).evidence?.['/amount'], `${amount}… (1 more characters)`);
  });

  it('cannot be dodged through the query', () => refused(shown({}, { target: '/a?amount=9' }), 'query-not-allowed'));

  it('must be pointers', () => assert.match(problemsOf({ evidence: ['amount'] }), /evidence\[0\]: .* JSON pointer/));
});
