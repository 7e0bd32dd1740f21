import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { armor, Encrypter } from 'age-encryption';
import { generateKeyPair } from '../../src/audit/keys.ts';
import { MAX_VALUE_BYTES } from '../../src/cli/vault.ts';
import { objectsIn } from '../../src/files/objects.ts';
import { setInVault } from '../../src/files/vault-edit.ts';
import { decryptVault } from '../../src/files/vault.ts';
import { readYaml } from '../../src/files/yaml-reader.ts';
import { request } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer } from '../support/manifests.ts';
import { runCli } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';
import { grant, naming } from './kinds.ts';

function vault() {
  const folder = scratchDir();
  const [file, identityFile] = [join(folder, 'secrets.yaml.age'), join(folder, 'vault.key')];
  const text = () => decryptVault(readFileSync(file), identityFile);
  return {
    folder,
    file,
    identityFile,
    text,
    cli: (input: string | Buffer, ...args: string[]) =>
      runCli(['vault', 'set', file, 'api', 'token', '--vault-identity', identityFile, ...args], { input }),
    set: (name: string, key: string, value: string, recipients: string[] = []) =>
      setInVault(file, { identityFile, recipients }, { namespace: 'default', name, key, value }, () => {}),
    secrets: async () =>
      Object.fromEntries(
        objectsIn(readYaml(await text(), file)).map(({ key, secret }) => [key, Object.fromEntries(secret ?? [])]),
      ),
  };
}

test('a value goes from standard input to the upstream, is rotated live, and is never plain on disk', async (t) => {
  const { folder, file, identityFile, cli } = vault();
  const first = await cli('CANARY-first\n');
  assert.equal(first.status, 0, first.stderr);
  assert.match(first.stderr, /Made a new key/);
  const upstream = await startUpstream();
  t.after(() => upstream.stop());
  const manifests = [bearer('api', '', [upstream.origin])[1], grant('api', [upstream.origin])];
  const gateway = await startGateway({ manifests, args: ['-f', file, '--vault-identity', identityFile] });
  t.after(() => gateway.stop());
  const sent = async () => (
    await request(gateway, upstream.origin, naming('api')),
    upstream.take()[0]?.headers.authorization
  );
  assert.equal(await sent(), 'Bearer CANARY-first');
  await cli('CANARY-second');
  await eventually(async () => (await sent()) === 'Bearer CANARY-second');

  assert.deepEqual(readdirSync(folder).sort(), ['secrets.yaml.age', 'vault.key']);
  for (const each of [file, identityFile]) assert.equal(statSync(each).mode & 0o777, 0o600);
  assert.doesNotMatch(readFileSync(file, 'latin1') + first.stdout + first.stderr + gateway.output(), /CANARY/);
});

test('any text is kept exactly, and edits made at once are all kept', async () => {
  const { set, secrets } = vault();
  const values = {
    no: 'no',
    '0755': '0755',
    pem: '---\na: b\r\n# c\n',
    odd: '\u2028\x85\ufeff\x1b "\\ é',
    'a.b': '\n',
  };
  await Promise.all([
    ...Object.entries(values).map(([key, value]) => set('123', key, value)),
    set('on', 'key', 'value'),
  ]);
  assert.deepEqual(await secrets(), { 'default/123': values, 'default/on': { key: 'value' } });
});

test('a vault made with age keeps its armor, comments and other values, and no recipient is dropped unasked', async () => {
  const { file, identityFile, set, text, secrets } = vault();
  const [own, colleague] = [await generateKeyPair(), await generateKeyPair()];
  const encrypter = new Encrypter();
  for (const { recipient } of [own, colleague]) encrypter.addRecipient(recipient);
  const yaml =
    '# Rotate in May\napiVersion: v1\nkind: Secret\nmetadata: {name: api}\ndata: {token: b2xk, user: em9l}\n';
  writeFileSync(file, armor.encode(await encrypter.encrypt(yaml)));
  writeFileSync(identityFile, own.file);
  await assert.rejects(set('api', 'token', 'new'), /name each one that still should with --recipient/);
  await set('api', 'token', 'new', [colleague.recipient]);
  writeFileSync(identityFile, colleague.file);
  assert.deepEqual(await secrets(), { 'default/api': { token: 'new', user: 'zoe' } });
  assert.match(await text(), /^# Rotate in May/);
  assert.doesNotMatch(await text(), /b2xk/);
  assert.match(readFileSync(file, 'utf8'), /^-----BEGIN AGE/);
});

test('an empty value is taken when it is meant', async () => {
  const { cli, secrets } = vault();
  assert.equal((await cli('', '--allow-empty')).status, 0);
  assert.deepEqual(await secrets(), { 'default/api': { token: '' } });
});

test('bad input changes nothing and quotes nothing', async () => {
  const { folder, file, identityFile, cli, set } = vault();
  assert.equal((await cli('x'.repeat(MAX_VALUE_BYTES))).status, 0);
  const before = readFileSync(file);
  const refused = async (expected: RegExp, ...args: Parameters<typeof cli>) => {
    const { status, stderr } = await cli(...args);
    assert.equal(status, 2);
    assert.match(stderr, expected);
  };
  await refused(/gave no value/, '');
  await refused(/gave no value/, '\n');
  await refused(/over 1048576 bytes/, 'x'.repeat(MAX_VALUE_BYTES + 1));
  await refused(/not UTF-8/, Buffer.from([0xff]));
  await refused(/takes a public key/, 'value', '--recipient', 'age1nope');
  writeFileSync(identityFile, (await generateKeyPair()).file);
  await assert.rejects(set('api', 'token', 'value'), /secrets.yaml.age: is not encrypted for the key in/);
  assert.ok(readFileSync(file).equals(before));
  writeFileSync(file, 'token: CANARY\n');
  await assert.rejects(set('api', 'token', 'value'), { message: `${file}: is damaged, or is not an age file` });
  assert.deepEqual(readdirSync(folder).sort(), ['secrets.yaml.age', 'vault.key']);
});
