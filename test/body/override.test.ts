// A field `_method` in a POST that no rule parses.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import zlib from 'node:zlib';
import * as fc from 'fast-check';
import { Budget } from '../../src/gateway/budget.ts';
import { Intake } from '../../src/gateway/intake.ts';
import { OverrideSearch } from '../../src/gateway/override-search.ts';
import { MAX_BOUNDARY_LENGTH, MAX_PART_HEAD_BYTES, SEARCH_SLICE_BYTES } from '../../src/policy/body/limits.ts';
import { watchBody } from '../../src/policy/override/search.ts';
import { CROOKED, form, HONOURED, named, ORDINARY, part, PARTS } from './overrides.ts';
import { allowed, FORM_TYPE, FUZZ, JSON_TYPE, judging, refused } from './rule.ts';

const body = { contentTypes: ['*'] };
const judge = judging({ methods: ['POST', 'PUT'], body });
const bytesOf = (text: string) => Buffer.from(text, 'latin1');
const coded = (bytes: Buffer, type: string, coding?: string) =>
  judge(bytes, { type, headers: coding ? ['content-encoding', coding] : [] });

/** The reason that the gateway's search gives, for a body that arrives cut at these places. */
async function streamed(bytes: Buffer, type: string, cuts: number[], coding?: string) {
  const account = new Budget(2 ** 28).accountOf('pod');
  const headers = ['content-type', type, ...(coding ? ['content-encoding', coding] : [])];
  const search = new OverrideSearch(new Intake(assert.fail, undefined, account), { headers } as any);
  const ends = [...new Set([...cuts.map((cut) => 1 + (cut % bytes.length)), bytes.length])].sort((a, b) => a - b);
  let refusal;
  for (const [at, end] of ends.entries()) refusal ??= await search.vet(bytes.subarray(ends[at - 1] ?? 0, end));
  search.close();
  assert.equal(account.held, 0);
  return refusal?.reason;
}

it('each spelling is refused and ordinary traffic is not, whole, cut in two anywhere, or byte by byte', async () => {
  for (const [cases, reason] of [
    [HONOURED, 'method-not-allowed'],
    [CROOKED, 'body-malformed'],
    [ORDINARY, undefined],
  ] as const) {
    for (const [type, text] of cases) {
      const bytes = bytesOf(text);
      assert.equal((coded(bytes, type) as any).reason, reason, text);
      const places = [...bytes.keys()];
      for (const cuts of [places, ...places.map((cut) => [cut])])
        assert.equal(await streamed(bytes, type, cuts), reason, text);
    }
  }
});

it('only a POST is searched, of a type that servers read fields from, for a rule that tells methods apart', () => {
  const text = '{"_method":"DELETE"}';
  refused(judge(text), 'method-not-allowed', /"_method"/);
  allowed(judge(text, { method: 'PUT' }));
  allowed(judge(text, { type: 'text/plain' }));
  allowed(judging({ body })(text));
  refused(judging({ body }, { methods: ['DELETE'], approval: { scope: 'Call' } })(text), 'method-not-allowed');
  refused(judging({ body, conditions: [{ expression: 'request.method != "DELETE"' }] })(text), 'method-not-allowed');
});

const cuts = fc.array(fc.nat(), { maxLength: 12 });
const word = fc.constantFrom('_method', '_METHOD', 'payment_method', '"_method":', '\\', '"', '{', ']', 'é', '');
const phrase = fc.array(word, { maxLength: 2 }).map((words) => words.join(''));
const { object } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, phrase, fc.nat(), fc.array(tie('value'), { maxLength: 3 }), tie('object')),
  object: fc.dictionary(phrase, tie('value'), { maxKeys: 4 }),
}));
const CODERS = {
  gzip: zlib.gzipSync,
  deflate: zlib.deflateSync,
  br: (bytes: Buffer) => zlib.brotliCompressSync(bytes, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 2 } }),
  zstd: zlib.zstdCompressSync,
  identity: (bytes: Buffer) => bytes,
};
const coding = fc.constantFrom(...Object.keys(CODERS));

it('JSON is refused exactly if it has the key at its top, however it is written, compressed and cut', async () => {
  const property = fc.asyncProperty(
    object,
    fc.nat(2),
    fc.boolean(),
    coding,
    cuts,
    async (value, gap, escape, how, at) => {
      const text = JSON.stringify(value, undefined, gap);
      const bytes = CODERS[how](
        Buffer.from(escape ? text.replaceAll('_', '\\u005F').replaceAll('h', '\\u0068') : text),
      );
      const reason = Object.keys(value!).some((key) => /^_method$/i.test(key)) ? 'method-not-allowed' : undefined;
      assert.equal((coded(bytes, JSON_TYPE, how) as any).reason, reason);
      assert.equal(await streamed(bytes, JSON_TYPE, at, how), reason);
    },
  );
  await fc.assert(property, FUZZ);
});

it("a form is refused exactly if it has the field, as Node's own encoders write it, however it is cut", async () => {
  const name = fc.constantFrom('_method', '_method[]', 'payment_method', 'a[_method]', '_methods', 'a _method');
  const text = fc.constantFrom(
    'DELETE',
    '<input name="_method">',
    `\r\n--a\r\n${named('_method')}\r\n\r\n`,
    '&_method=',
  );
  const fields = fc.array(fc.tuple(name, text), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(fields, fc.boolean(), cuts, async (entries, inParts, at) => {
    const data = inParts ? new FormData() : new URLSearchParams();
    for (const [key, value] of entries) data.append(key, value);
    const encoded = new Response(data);
    const [type, bytes] = [encoded.headers.get('content-type')!, Buffer.from(await encoded.arrayBuffer())];
    const reason = entries.some(([key]) => /^_method\b/.test(key)) ? 'method-not-allowed' : undefined;
    assert.equal((coded(bytes, type) as any).reason, reason);
    assert.equal(await streamed(bytes, type, at), reason);
  });
  await fc.assert(property, FUZZ);
});

it('a damaged or doubled compressed body is refused alike by check and by the gateway', async () => {
  const damage = fc.constantFrom<(bytes: Buffer) => Buffer>(
    (bytes) => Buffer.concat([bytes, bytes]),
    (bytes) => Buffer.concat([bytes, bytesOf('junk')]),
    (bytes) => Buffer.concat([bytes, bytesOf('\0\0')]),
    (bytes) => bytes.subarray(0, -1),
  );
  const property = fc.asyncProperty(object, coding, damage, cuts, async (value, how, harm, at) => {
    const bytes = harm(CODERS[how](Buffer.from(JSON.stringify(value))));
    assert.equal(!(await streamed(bytes, JSON_TYPE, at, how)), !(coded(bytes, JSON_TYPE, how) as any).reason);
  });
  await fc.assert(property, FUZZ);
});

it('a coding hides nothing, whether a server undoes it or ignores it', async () => {
  const text = bytesOf('{"_method":"DELETE"}');
  const halves = (pack) => Buffer.concat([pack(text.subarray(0, 5)), pack(text.subarray(5))]);
  for (const [bytes, type, how, reason] of [
    [text, JSON_TYPE, 'gzip', 'method-not-allowed'],
    [text, JSON_TYPE, 'UTF-8', 'method-not-allowed'],
    [bytesOf('{}'), JSON_TYPE, 'UTF-8', undefined],
    [bytesOf('{}'), JSON_TYPE, 'gzip', 'body-malformed'],
    [halves(zlib.gzipSync), JSON_TYPE, 'x-gzip', 'method-not-allowed'],
    [halves(zlib.zstdCompressSync), JSON_TYPE, 'zstd', 'method-not-allowed'],
    [zlib.deflateRawSync(text), JSON_TYPE, 'deflate', 'method-not-allowed'],
    [zlib.gzipSync(zlib.gzipSync(text)), JSON_TYPE, 'gzip, gzip', 'body-malformed'],
    [zlib.gzipSync('a=1&_method=PUT'), FORM_TYPE, 'gzip', 'method-not-allowed'],
    [zlib.gzipSync(form(part(named('_method')))), PARTS, 'gzip', 'method-not-allowed'],
  ] as const) {
    assert.equal((coded(bytes, type, how) as any).reason, reason, how);
    assert.equal(await streamed(bytes, type, bytes === text ? [] : [3], how), reason, how);
  }
});

it('the name is found across slices, and after any amount of padding', () => {
  const long = 3 * SEARCH_SLICE_BYTES;
  refused(judge(`{"a":"${'\\\\'.repeat(long)}","_method"${' '.repeat(long)}:1}`), 'method-not-allowed');
  refused(judge(`a=1&${'%20'.repeat(long)}_method=PUT`, { type: FORM_TYPE }), 'method-not-allowed');
  allowed(judge(`a=${'+'.repeat(long)}_method=PUT`, { type: FORM_TYPE }));
});

it("a boundary and a part's headers are limited", () => {
  const bounded = (length: number) => judge('a', { type: `multipart/form-data; boundary=${'a'.repeat(length)}` });
  allowed(bounded(MAX_BOUNDARY_LENGTH));
  refused(bounded(MAX_BOUNDARY_LENGTH + 1), 'body-malformed', /one plain boundary/);
  const headed = (length: number) => judge(form(part('X-Note: '.padEnd(length, 'a'))), { type: PARTS });
  allowed(headed(MAX_PART_HEAD_BYTES));
  refused(headed(MAX_PART_HEAD_BYTES + 1), 'body-malformed', /8192 bytes of headers/);
});

it('a Content-Type is read in one pass, even one so long that quadratic work would never end', () => {
  const reason = (end: string) => watchBody(`${PARTS}; ${'boundary'.repeat(1 << 19)}${end}`)(bytesOf(form()))?.reason;
  assert.deepEqual([reason(''), reason('=a')], [undefined, 'body-malformed']);
});
