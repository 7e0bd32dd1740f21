import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventJson, eventStart, sealedLine } from '../../src/audit/records.ts';
import { facts } from './logs.ts';

test("a value in a query name's place is masked in the event and kept in the sealed record", () => {
  const values = ['c2Vj-mV0X3Rva2VuLXZ_bHVlLTEyMzQ1Ng', 'qZxKvBnRtYwPLmaDsFgHjUeO', '{"password":"hunter2","q":"a'];
  const names = ['includeItemsFromAllDrives', 'TagSpecification.1.Tag.1.Key', 'filter[created_at][gte]', '$top'];
  const call = facts({ queryNames: [...values, ...names] });
  const record = JSON.parse(sealedLine('decision', eventJson(eventStart(call), call), call));
  assert.deepEqual(record.call.queryNames, ['{id}', '{id}', '{id}', ...names]);
  assert.deepEqual(record.queryNames, call.queryNames);
});
