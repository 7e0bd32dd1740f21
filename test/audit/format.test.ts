// A second reader, written from docs/audit-format.md with the age program and none of src/, holds that page to its word.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createDecipheriv, createPublicKey, hash, verify } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { debian, ROOT } from '../support/programs.ts';
import { identityFile, writeLog } from './logs.ts';

debian('age');

function readByTheBook(folder: string, identity: string) {
  const signer = createPublicKey(readFileSync(join(folder, 'signer.pub')));
  const origin = hash('sha256', signer.export({ type: 'spki', format: 'der' }), 'buffer');
  const records: any[] = [];
  let [link, key, head]: [Buffer?, Buffer?, string?] = [];
  for (const name of readdirSync(folder)
    .filter((file) => file.endsWith('.seg'))
    .sort()) {
    const file = readFileSync(join(folder, name));
    const magic = file.subarray(0, 22);
    assert.equal(magic.toString(), 'egress-warden audit 1\n');
    link ??= name === '0000000001.seg' ? origin : file.subarray(22, 54);
    assert.deepEqual(file.subarray(22, 54), link);
    for (let at = 54; at < file.length;) {
      const [length, type, previous] = [file.readUInt32BE(at), file[at + 8], link];
      assert.equal(length + file.readUInt32BE(at + 4), 0xffff_ffff);
      const payload = file.subarray(at + 9, at + 9 + length);
      link = hash('sha256', Buffer.concat([previous, file.subarray(at, at + 9), payload]), 'buffer');
      at += 9 + length + 32;
      assert.deepEqual(file.subarray(at - 32, at), link);
      if (type === 1) {
        assert.ok(
          verify(null, Buffer.concat([magic, previous, payload.subarray(64)]), signer, payload.subarray(0, 64)),
        );
        const body = JSON.parse(payload.toString('utf8', 64));
        head = ['v1', origin.toString('hex', 0, 16), body.segment, body.records, link.toString('hex')].join(':');
      } else if (type === 2) key = execFileSync('age', ['--decrypt', '--identity', identity], { input: payload });
      else {
        const gcm = createDecipheriv('aes-256-gcm', key!, payload.subarray(4, 16))
          .setAAD(previous)
          .setAuthTag(payload.subarray(-16));
        const lines = Buffer.concat([gcm.update(payload.subarray(16, -16)), gcm.final()])
          .toString()
          .split('\n')
          .slice(0, -1);
        assert.equal(lines.length, payload.readUInt32BE());
        records.push(...lines.map((line) => JSON.parse(line)));
      }
    }
  }
  return { head, types: records.map(({ type }) => type) };
}

test('the committed log reads as documented', () => {
  const fixture = join(ROOT, 'test/fixtures/audit-v1');
  assert.deepEqual(readByTheBook(join(fixture, 'log'), join(fixture, 'identity.txt')), {
    head: readFileSync(join(fixture, 'head.txt'), 'utf8').trim(),
    types: ['decision', 'outcome', 'decision', 'decision', 'outcome', 'outcome', 'refusals', 'outage'],
  });
});

test('so does one that this release writes', async () => {
  const { folder, events } = await writeLog(4);
  const { head, types } = readByTheBook(folder, identityFile);
  assert.deepEqual([head, types.length], [events.at(-1).head, 8]);
});
