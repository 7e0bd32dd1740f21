import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MASK, maskPath } from '../../src/policy/mask-path.ts';

test("a key in capitals stays out of an event's path, whatever acronyms it happens to hold", () => {
  for (const key of ['KQIDZXWVDBNMRTPL', 'JBSWV3DPEHPKIPXQ']) assert.equal(maskPath(`/otp/${key}`), `/otp/${MASK}`);
  assert.equal(maskPath('/rpc/GetDBByID'), '/rpc/GetDBByID');
});
