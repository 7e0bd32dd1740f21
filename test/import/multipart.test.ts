import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MAX_NAMES } from '../../src/api/permission.ts';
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

  for (const schema of [{}, { properties: { file }, additionalProperties: true }]) {
    const { judge, notes } = uploading(schema);
    assert.equal(judge('POST /a', multipart('other')), 'allow');
    assert.deepEqual(notes, ['multipart POST /a']);
  }
});

test('a field that no rule can list is refused and reported, and opens nothing', () => {
  const many = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`f${at}`, file]));
  assert.deepEqual(uploading({ properties: many(MAX_NAMES) }).notes, []);
  const over = uploading({ properties: many(MAX_NAMES + 1), required: [`f${MAX_NAMES}`] });
  assert.equal(over.judge('POST /a', multipart('f0', `f${MAX_NAMES}`)), 'allow');
  for (const name of ['other', `f${MAX_NAMES - 1}`])
    assert.equal(over.judge('POST /a', multipart(name)), 'schema-failed');
  assert.deepEqual(over.notes, ['fields-dropped POST /a']);

  for (const schema of [{ properties: { file, 'a*': file } }, { properties: { file }, required: ['a*'] }]) {
    const { judge, notes } = uploading(schema);
    assert.deepEqual(
      [judge('POST /a', multipart('file')), judge('POST /a', multipart('ab'))],
      ['allow', 'schema-failed'],
    );
    assert.deepEqual(notes, ['parameter-refused POST /a']);
  }
  const unwritable = uploading({ properties: { id: { readOnly: true } } });
  assert.equal(unwritable.judge('POST /a', multipart('id')), 'body-not-allowed');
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
