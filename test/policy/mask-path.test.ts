import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { MASK, maskPath } from '../../src/policy/mask-path.ts';

test('the names of operations are kept, with their short words, acronyms and versions', () => {
  const names = 'GetUserByID getOAuthToken ListObjectsV2 IAMPolicy listUserIDs signInWithPassword getMe GetURLByID';
  for (const name of names.split(' ')) assert.equal(maskPath(`/rpc/${name}`), `/rpc/${name}`);
});

test('what only resembles them is masked', () => {
  for (const key of ['GetUserByQZ', 'kqzXwVbnm', 'abcIDx9Kq', 'ByToIDa7Rt']) assert.equal(maskPath(key), MASK, key);
});

test('random keys of letters and digits are masked', () => {
  const keys = Array.from({ length: 5000 }, (_, at) =>
    createHash('sha256').update(String(at)).digest('base64').replace(/\W/g, '').slice(0, 24),
  );
  assert.deepEqual(
    keys.filter((key) => maskPath(key) !== MASK),
    [],
  );
});

test('plain words and versions are kept up to 64 characters, and a key among them masks the segment', () => {
  const words = 'word-'.repeat(12);
  for (const kept of [
    'README',
    'oauth2',
    'v10',
    'v1beta',
    'v1beta10',
    `${words}word`,
    'x-face-face-face-face',
    'face-face-face-face-x',
  ])
    assert.equal(maskPath(kept), kept);
  for (const key of [`${words}words`, 'key-B04XYZ12', '7abc']) assert.equal(maskPath(key), MASK, key);
});

test('acronyms do not make a word of a key in capitals', () => {
  assert.deepEqual(['getAPIJSON', 'APIJSONSQLHTML'].map(maskPath), ['getAPIJSON', MASK]);
});
