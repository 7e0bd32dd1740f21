import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { test } from 'node:test';
import { digestOf } from '../../src/policy/digest.ts';
import { readPage } from './pages.ts';

const { blocks, prose } = readPage('docs/agents.md');
const VECTORS = blocks.flatMap(({ code }) => [...code.matchAll(/^(\[.*\])\n(sha256:\w+)$/gm)]);

function digest(encoded: string, moreHeaders: string[] = []): string {
  const [, namespace, serviceAccount, uid, credential, text, method, target, headers, body] = JSON.parse(encoded);
  const action: any = { origin: { text }, method, target };
  const unsorted = [...headers.toReversed().flat(), ...moreHeaders];
  return digestOf({ namespace, serviceAccount, uid }, credential || undefined, action, unsorted, body);
}

test('each vector is the hash of its text, and the digest that the gateway gives that action', () => {
  assert.ok(VECTORS.length >= 2);
  for (const [, encoded, expected] of VECTORS) {
    assert.equal(`sha256:${hash('sha256', encoded)}`, expected);
    assert.equal(digest(encoded), expected);
  }
});

test('the headers that are said to be left out are, and another is not', () => {
  const [, encoded, expected] = VECTORS[0];
  const [listed] = /(?<=when a call is repeated:)[^.]*/.exec(prose);
  for (const [, name] of listed.matchAll(/`(.*?)`/g)) assert.equal(digest(encoded, [name, 'x']), expected, name);
  assert.notEqual(digest(encoded, ['x-other', 'x']), expected);
});
