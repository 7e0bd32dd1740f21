import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openingsOf } from '../../src/controller/openings.ts';

const read = (name: string, value: string) => openingsOf({ [`egress-warden.dev/allow-${name}`]: value }, 'home');

test('each entry opens what it says, and its nearest mistake opens nothing', () => {
  const pairs = [
    ['cidrs', '192.0.2.0/24:65535', '192.0.2.0/24:65536'],
    ['cidrs', '192.0.2.0/24:1', '192.0.2.0/24:0'],
    ['cidrs', '192.0.2.7/32:22', '192.0.2.7/24:22'],
    ['cidrs', '10.0.0.0/8:22', '10/8:22'],
    ['cidrs', '2001:db8::/32:53/UDP', '2001:db8::/32:53/ICMP'],
    ['cidrs', '2001:db8::/120:53', '::ffff:c000:200/120:53'],
    ['peers', 'data', 'Data'],
    ['peers', 'data:5432', 'data:postgres'],
    ['peers', 'data/app=db', 'data/app'],
    ['peers', 'data/example.test/app=db:5432', 'data/Example.test/app=db:5432'],
    ['peers', `data/app=${'a'.repeat(63)}`, `data/app=${'a'.repeat(64)}`],
    ['peers', 'homes', 'home'],
  ] as const;
  for (const [name, good, bad] of pairs) {
    const alone = read(name, good);
    assert.deepEqual([alone[name].length, alone.problems], [1, []], good);
    const mixed = read(name, `${bad}, ${good}`);
    assert.deepEqual([mixed[name], mixed.problems.length], [alone[name], 1], bad);
  }
});

test('only "true" opens DNS', () => {
  assert.deepEqual(
    ['true', 'false', 'yes'].map((value) => [read('dns', value).dns, read('dns', value).problems.length]),
    [
      [true, 0],
      [false, 0],
      [false, 1],
    ],
  );
});
