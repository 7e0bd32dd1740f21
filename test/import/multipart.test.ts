import assert from 'node:assert/strict';
import { test } from 'node:test';
import { describing, imported, multipart, posting } from './imported.ts';

const TYPE = 'multipart/form-data';
const file = { type: 'string', format: 'binary' };
const uploading = (schema: object) => imported(describing({ '/a': posting(schema, TYPE) }));

test('a multipart form may have the fields that are described, in the spellings of clients', () => {
  const { judge, notes, permissions } = uploading({
    allOf: [
      { properties: { file, id: { readOnly: true } } },
      { properties: { images: { items: file }, 'tags[]': { type: 'array' } } },
    ],
  });
  const verdict = (...names: string[]) => judge('POST /a', multipart(...names));
  assert.equal(verdict('file', 'images', 'images', 'images[]', 'images[0]', 'tags', 'tags[]'), 'allow');
  for (const name of ['id', 'File', 'file[x]', 'imagesx', 'other'])
    assert.equal(verdict('file', name), 'schema-failed');
  assert.deepEqual(notes, []);
  assert.deepEqual(
    permissions[0].spec.rules.map(({ body }) => body.maxBytes),
    [100 * 1024 * 1024],
  );
});

test('what is not checked in a multipart form is reported', () => {
  const nested = uploading({ properties: { file, attributes: { properties: { name: { type: 'string' } } } } });
  assert.equal(nested.judge('POST /a', multipart('attributes', 'attributes[name]')), 'allow');
  assert.deepEqual(nested.notes, ['part-unread POST /a']);

  const many = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`f${at}`, file]));
  assert.equal(uploading({ properties: many(256) }).judge('POST /a', multipart('other')), 'schema-failed');
  for (const schema of [
    {},
    { properties: { file }, additionalProperties: true },
    { properties: { 'a*': file } },
    { properties: many(257) },
  ]) {
    const { judge, notes } = uploading(schema);
    assert.equal(judge('POST /a', multipart('other')), 'allow');
    assert.deepEqual(notes, ['multipart POST /a']);
  }
});

test('a wildcard type does not get round the list of fields', () => {
  const content = { [TYPE]: { schema: { properties: { file } } }, '*/*': {}, 'image/png': {} };
  const { judge, notes } = imported(describing({ '/a': { post: { requestBody: { content } } } }));
  assert.equal(judge('POST /a', multipart('other')), 'schema-failed');
  assert.equal(judge('POST /a', { body: 'PNG', type: 'image/png' }), 'allow');
  assert.deepEqual(notes, ['type-dropped POST /a']);
});

test("a file's name may have a semicolon or a backslash, unless it could be read as another parameter", () => {
  const { judge } = uploading({ properties: { file } });
  const verdict = (filename: string) => {
    const body = `--edge\r\nContent-Disposition: form-data; name="file"; filename="${filename}"\r\n\r\n1\r\n--edge--`;
    return judge('POST /a', { body, type: `${TYPE}; boundary=edge` });
  };
  for (const name of ['Smith; Jones.pdf', 'C:\\docs\\a.txt', 'C:\\\\docs\\\\', '5\\" disk.txt', 'day=1.csv'])
    assert.equal(verdict(name), 'allow', name);
  for (const name of ['a; name=other', 'a\\"; name=\\"other', 'a;name\\=other', 'a\\', 'a\\\\"b', 'a";b'])
    assert.equal(verdict(name), 'body-malformed', name);
});
