import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openFileAuthority } from '../../src/files/authority.ts';
import { AUTHORITY_LIFETIME_MS, createAuthority } from '../../src/pki/issue.ts';
import { run } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';

const open = async (dir: string) => (await openFileAuthority(dir)).current();

function folderWith(files: Record<string, string>): string {
  const dir = scratchDir();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
  return dir;
}

test('the authority is made once, with a key that only its owner can read', async () => {
  const dir = join(scratchDir(), 'not/yet');
  const first = await open(dir);
  assert.deepEqual(await open(dir), first);
  assert.deepEqual(readdirSync(dir), ['ca.crt', 'ca.key']);
  assert.equal(statSync(join(dir, 'ca.key')).mode & 0o777, 0o600);
  assert.equal(readFileSync(join(dir, 'ca.crt'), 'utf8'), first.cert);
  assert.doesNotMatch(first.cert, /PRIVATE/);
});

test('starts that race agree on one authority', async () => {
  const dir = scratchDir();
  const opened = await Promise.all(Array.from({ length: 16 }, () => open(dir)));
  assert.equal(new Set(opened.map(({ cert, key }) => cert + key)).size, 1);
  assert.deepEqual(readdirSync(dir), ['ca.crt', 'ca.key']);
});

test('processes that start at once agree on one authority', async () => {
  const dir = scratchDir();
  const script = `import { openFileAuthority } from '${import.meta.resolve('../../src/files/authority.ts')}';
    process.stdout.write((await openFileAuthority(process.argv[1])).current().cert);`;
  const results = await Promise.all([1, 2, 3].map(() => run(process.execPath, ['--eval', script, dir])));
  for (const { stdout, stderr } of results) assert.equal(stdout, readFileSync(join(dir, 'ca.crt'), 'utf8'), stderr);
});

test('a deleted ca.crt comes back as it was', async () => {
  const dir = scratchDir();
  const first = await open(dir);
  rmSync(join(dir, 'ca.crt'));
  assert.deepEqual(await open(dir), first);
});

test("an operator's own pair is used as it is", async () => {
  const own = await createAuthority();
  assert.deepEqual(await open(folderWith({ 'ca.crt': own.cert, 'ca.key': own.key })), own);
});

test('a damaged pair stops the start, and is never replaced by a CA that no client trusts', async () => {
  const { cert, key } = await createAuthority();
  const expired = await createAuthority(Date.now() - AUTHORITY_LIFETIME_MS - 1000);
  const cases = [
    [{ 'ca.crt': cert }, /ca\.key: the key is missing/],
    [{ 'ca.key': key }, /its certificate is missing/],
    [{ 'ca.crt': cert, 'ca.key': '' }, /not an unencrypted private key/],
    [{ 'ca.crt': cert, 'ca.key': expired.key }, /does not belong/],
    [{ 'ca.crt': expired.cert, 'ca.key': expired.key }, /expired on/],
  ];
  for (const [files, cause] of cases) {
    const dir = folderWith(files);
    await assert.rejects(open(dir), cause);
    const left = readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), 'utf8')]);
    assert.deepEqual(Object.fromEntries(left), files);
  }
});
