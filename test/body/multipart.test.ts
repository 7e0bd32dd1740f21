import assert from 'node:assert/strict';
import { it } from 'node:test';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { Refusal } from '../../src/api/refusal.ts';
import { MAX_MULTIPART_PARTS, MAX_PART_HEAD_BYTES } from '../../src/policy/body/limits.ts';
import { grant, headOf, policyOf } from '../policy/judging.ts';
import { allowed, FUZZ, judging, problemsOf, refused } from './rule.ts';

const TYPE = 'multipart/form-data; boundary=edge';
const multipart = { fields: ['file', 'purpose', 'tags[*'] };
const judge = judging({ body: { multipart } });
const send = (body: unknown, type = TYPE) => judge(body, { type });

const named = (name: string) => `Content-Disposition: form-data; name="${name}"`;
const part = (head: string, content = '1') => `--edge\r\n${head}\r\n\r\n${content}\r\n`;
const form = (...parts: string[]) => `${parts.join('')}--edge--\r\n`;
const FILE = part(named('file'));

it('a form may have the listed fields, and no other', () => {
  allowed(send(form(FILE, FILE, part(named('tags[0]'), ''))));
  allowed(send(form()));
  allowed(send(''));
  refused(send(form(FILE, part(named('model')))), 'schema-failed', /may not have "model", only "file"/);
  for (const name of ['File', ' file', 'file[a]', '%66ile', 'tags'])
    refused(send(form(part(named(name)))), 'schema-failed');
});

it('some names are refused whatever is listed', () => {
  const any = (name: string) =>
    judging({ body: { multipart: { fields: ['*'] } } })(form(part(named(name))), { type: TYPE });
  allowed(any('method'));
  for (const name of ['_method', '.Method[]']) refused(any(name), 'body-malformed', /overrides the method/);
  for (const name of ['', 'a]b', 'a[__proto__]']) refused(any(name), 'body-malformed', /field named/);
});

it('the spellings of common clients pass', async () => {
  const data = new FormData();
  data.append('file', new File([Buffer.alloc(5000, 255)], 'résumé "1".pdf', { type: 'application/pdf' }));
  const encoded = new Response(data);
  allowed(send(Buffer.from(await encoded.arrayBuffer()), encoded.headers.get('content-type')!));
  for (const head of [
    "Content-Type: text/plain; charset=utf-8\r\nContent-Disposition: form-data; name=file; filename=a.txt; filename*=utf-8''a.txt",
    `${named('file')}\r\nContent-Length: 1\r\nContent-Transfer-Encoding: binary`,
    'content-disposition: form-data;name="file";filename=""',
  ]) {
    allowed(send(form(part(head))));
  }
  allowed(send(form(FILE).trimEnd(), 'Multipart/Form-Data;charset=UTF-8;boundary="edge"'));
});

it('a part that servers could read in different ways is refused', () => {
  for (const head of [
    `${named('file')}; name="model"`,
    `${named('file')}; name*=utf-8''model`,
    `${named('file')}; filename="; name=model"`,
    `${named('file')}; filename="a\\"`,
    'Content-Disposition: form-data; filename="model"; name="file"',
    'Content-Disposition: attachment; name="file"',
    `${named('file')}\r\nContent-ID: model`,
    `${named('file')}\r\nContent-Type: text/plain; name=model`,
    `${named('file')}\r\nContent-Type: multipart/mixed; boundary=inner`,
    `${named('file')}\r\nContent-Transfer-Encoding: base64`,
    `${named('file')}\r\nContent-Length: 0`,
  ]) {
    refused(send(form(part(head))), 'body-malformed', /different ways/);
  }
  refused(send(form(part('Content-Type: text/plain'))), 'body-malformed', /field named ""/);
  refused(
    send(Buffer.from(form(part(`${named('file')}; filename="\xff"`)), 'latin1')),
    'body-malformed',
    /not a whole/,
  );
});

it('a field cannot hide where the parser does not look', () => {
  const hidden = part(named('model'));
  for (const body of [
    `x${form(hidden)}${form(FILE)}`,
    form(FILE) + form(hidden),
    form(part(named('file'), `1\n${hidden}`)),
    form(part(named('file'), hidden)),
    form(part(`${named('file')}\r\n${named('model')}`)),
    form(part(`${named('file')}\n${named('model')}`)),
    form(part(`${named('file')}\r\n ; name="model"`)),
    form(FILE.replace('edge', 'edge ')),
  ]) {
    refused(send(body), 'body-malformed');
  }
  refused(send(`${FILE}--edge\r\n${named('model')}\r\n`), 'body-malformed', /not a whole/);
});

it('the type has one boundary, and the form is not compressed', () => {
  for (const rest of [
    '',
    '; boundary=edge; boundary=b',
    '; a="boundary=b"; boundary=edge',
    '; boundary="boundary=edge"',
  ]) {
    refused(send(form(FILE), `multipart/form-data${rest}`), 'body-malformed', /one plain boundary/);
  }
  refused(send(form(FILE), `${TYPE}; charset=utf-16`), 'body-malformed', /one plain boundary/);
  const headers = ['content-encoding', 'gzip'];
  refused(judge(gzipSync(form(FILE)), { type: TYPE, headers }), 'body-malformed', /compressed/);
  refused(judging({ body: { multipart, contentTypes: ['*'] } })({ model: 1 }), 'content-type-not-allowed');
});

it('parts and their headers are limited', () => {
  allowed(send(form(FILE.repeat(MAX_MULTIPART_PARTS))));
  refused(send(form(FILE.repeat(MAX_MULTIPART_PARTS + 1))), 'body-malformed', /over 1000 parts/);
  const sized = (bytes: number) => form(part(`${`${named('file')}; filename="`.padEnd(bytes - 1, 'a')}"`));
  allowed(send(sized(MAX_PART_HEAD_BYTES)));
  refused(send(sized(MAX_PART_HEAD_BYTES + 1)), 'body-malformed', /8192 bytes of headers/);
});

it('conditions on the head still hold, and nothing else may read the body', () => {
  const limited = judging({ body: { multipart }, conditions: [{ expression: 'request.method == "PUT"' }] });
  allowed(limited(form(FILE), { type: TYPE, method: 'PUT' }));
  refused(limited(form(FILE), { type: TYPE }), 'condition-failed');
  for (const rule of [
    { body: { multipart, schema: {} } },
    { body: { multipart, git: { refs: ['refs/heads/a'] } } },
    { body: { multipart }, conditions: [{ expression: 'body.a == 1' }] },
  ]) {
    assert.match(problemsOf(rule), /multipart: cannot be combined/);
  }
  assert.match(problemsOf({ body: { multipart }, websocket: true }), /websocket: would let/);
});

it("in a damaged form that passes, Node's own parser finds only listed fields", async () => {
  const whole = form(FILE, part(`${named('purpose')}; filename="a"\r\nContent-Type: text/plain`));
  const pieces = [
    '',
    '\r\n',
    '\n',
    '--edge',
    '--',
    '"',
    ';',
    ' ',
    '\\',
    'name=model',
    named('model'),
    part(named('model')),
  ];
  const edits = fc.array(fc.tuple(fc.nat(whole.length), fc.nat(2), fc.constantFrom(...pieces)), { maxLength: 3 });
  const property = fc.asyncProperty(edits, async (each) => {
    const body = each.reduce((text, [at, cut, piece]) => text.slice(0, at) + piece + text.slice(at + cut), whole);
    if (send(body) instanceof Refusal) return;
    const read = await new Response(body, { headers: { 'content-type': TYPE } }).formData().catch(() => []);
    for (const [name] of read) assert.match(name, /^(?:file|purpose)$/);
  });
  await fc.assert(property, FUZZ);
});

it('each header of a part is held to its pattern from end to end', () => {
  const sent = (header: string) => send(form(part(`${named('file')}\r\n${header}`, '0123456789')));
  for (const [name, sound, ...unsound] of [
    ['Content-Type', 'a/b;codecs="x, y"', 'a/b; filename=model'],
    ['Content-Transfer-Encoding', '8bit', 'x-binary', 'binary, base64'],
    ['Content-Length', '10', '+10', '1e1'],
  ]) {
    allowed(sent(`${name}: ${sound}`));
    for (const value of unsound) refused(sent(`${name}: ${value}`), 'body-malformed', /different ways/);
  }
  allowed(send(form(part(`${named('file')};filename*=utf-8''a`)), `${TYPE};charset=utf-8`));
  refused(send(form(part('Content-Disposition: x-form-data; name="file"'))), 'body-malformed', /different ways/);
  refused(send(form(FILE), 'multipart/form-data ; boundary=other'), 'body-malformed');
});

it('a head that the parser tidied is refused, even if its length stays the same', () => {
  refused(send(form(FILE.replace(': ', ':\t'))), 'body-malformed', /CRLF line ends/);
});

it('a form is held whole, and one part may fill it', () => {
  const body = { multipart, maxBytes: 4 << 20 };
  const { candidates } = headOf(policyOf([grant('p', { body })]), '/', {});
  assert.equal(candidates[0].rule.inspection.reads, 'whole');
  allowed(judging({ body })(form(part(named('file'), 'x'.repeat(3 << 20))), { type: TYPE }));
});

it('a rule without a body may still have expressions, or names that the body shares', () => {
  const approval = { when: 'request.path == "/a"' };
  assert.equal(problemsOf({ approval, websocket: true }), '');
  assert.equal(problemsOf({ approval, query: { allow: ['a'], alsoInBody: ['a'] } }), '');
});

it('a file name may hold a "=", or what could end it early, and never both', () => {
  const sent = (name: string) => send(form(part(`${named('file')}; filename="${name}"`)));
  for (const name of ['a=b.txt', 'a; b.txt', String.raw`a\"b.txt`]) allowed(sent(name));
  for (const name of ['a; name=model', String.raw`a\" name=model`, String.raw`a; name\=model`, 'a;\tb'])
    refused(sent(name), 'body-malformed', /different ways/);
});
