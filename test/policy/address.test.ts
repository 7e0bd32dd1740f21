import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseDestination } from '../../src/policy/address.ts';
import { parseNetwork } from '../../src/policy/network.ts';
import { bearer } from '../support/manifests.ts';
import { grant, policyOf } from './judging.ts';

// These only judge addresses. Nothing here opens a socket.
const closed = policyOf([grant('p', {})]);
const open = policyOf([grant('p', {}, { networks: ['0.0.0.0/0', '::/0'] })]);
const verdicts = (address) => [closed, open].map(({ verdict }) => verdict('/', { addresses: [address] }));

const embedded = (v4) => {
  const [a, b, c, d] = v4.split('.').map((part) => Number(part).toString(16).padStart(2, '0'));
  return [v4, `::ffff:${v4}`, `64:ff9b::${v4}`, `2002:${a}${b}:${c}${d}::1`];
};

test('public unicast passes, also inside IPv6', () => {
  for (const address of [...['1.1.1.1', '172.32.0.1', '100.128.0.1'].flatMap(embedded), '2606:4700::1111']) {
    assert.deepEqual(verdicts(address), ['allow', 'allow'], address);
  }
});

test('any other address needs networks', () => {
  const v4 = [
    '10.0.0.1',
    '172.16.0.1',
    '192.168.0.1',
    '127.0.0.1',
    '100.64.0.1',
    '198.18.0.1',
    '192.0.2.1',
    '240.0.0.1',
  ];
  for (const address of [...v4.flatMap(embedded), '::1', 'fd12::1', 'fec0::1', '4000::1', '::7f00:1', '2001:db8::1']) {
    assert.deepEqual(verdicts(address), ['address-not-allowed', 'allow'], address);
  }
});

test('nothing opens metadata addresses, or those that are not one known host', () => {
  const v4 = [
    '169.254.169.254',
    '169.254.170.2',
    '100.100.100.200',
    '168.63.129.16',
    '192.0.0.192',
    '0.0.0.0',
    '224.0.0.1',
    '255.255.255.255',
  ];
  const clouds = ['fd00:ec2::254', 'fd20:ce::254', 'fd00:c1::a9fe:a9fe', 'fd00:42::42', 'fd00:a9fe:a9fe::1'];
  for (const address of [
    ...v4.flatMap(embedded),
    ...clouds,
    '::',
    'fe80::1',
    'ff02::1',
    '64:ff9b:1::1',
    '::ffff:0:a00:1',
    '2001::1',
  ]) {
    assert.deepEqual(verdicts(address), ['address-not-allowed', 'address-not-allowed'], address);
  }
});

test("every address must lie in one permission's networks", () => {
  const { verdict, judge } = policyOf([
    grant('a', {}, { networks: ['10.1.0.0/16'] }),
    grant('b', {}, { networks: ['10.2.0.0/16'] }),
  ]);
  assert.equal(judge('/', { addresses: ['10.2.255.255', '1.1.1.1'] }).match.rule.key, 'default/b/r0');
  assert.equal(verdict('/', { addresses: ['10.1.0.1', '10.2.0.1'] }), 'address-not-allowed');
  assert.equal(verdict('/', { addresses: ['1.1.1.1', '10.3.0.0'] }), 'address-not-allowed');
});

test('a credential travels over http only into networks', () => {
  const origins = ['http://mirror.test'];
  const { verdict } = policyOf([
    bearer('key', 'x', origins),
    grant('with', {}, { origins, credential: 'key', networks: ['10.0.0.0/8', '1.0.0.0/8'] }),
    grant('without', {}, { origins }),
  ]);
  const headers = { 'egress-credential': 'key' };
  assert.equal(verdict('http://mirror.test/', { headers, addresses: ['10.0.0.1'] }), 'allow');
  assert.equal(verdict('http://mirror.test/', { headers, addresses: ['10.0.0.1', '1.1.1.1'] }), 'insecure-transport');
  assert.equal(verdict('http://mirror.test/', { addresses: ['1.1.1.1'] }), 'allow');
});

test('only standard spellings are addresses and networks', () => {
  for (const text of ['127.1', '0x7f.0.0.1', '010.0.0.1', 'fe80::1%eth0', 'host'])
    assert.equal(parseDestination(text), undefined, text);
  for (const text of ['10/8', '10.0.0.0', '10.0.0.0/33', '10.0.0.0/08', '::/129', ' ::/0', '::/0 '])
    assert.equal(parseNetwork(text), undefined, text);
  for (const text of ['10.0.0.1/32', '::1/128', '0.0.0.0/0']) assert.equal(parseNetwork(text).text, text);
});
