import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { parse } from 'yaml';
import { imported } from './imported.ts';

const SHOP = parse(readFileSync(new URL('shop.yaml', import.meta.url), 'utf8'));

function fieldsIn(value: unknown): string[][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [[key], ...fieldsIn(item).map((field) => [key, ...field])]);
}

const fields = fieldsIn(SHOP).filter(([first]) => first !== 'openapi');
const damage = [
  undefined,
  null,
  true,
  7,
  '',
  '*',
  '/**',
  [],
  ['*'],
  [null],
  {},
  { toString: 1 },
  [{ toString: 1 }],
  { $ref: '#/paths' },
  { $ref: '#/none' },
  { $ref: 7 },
];

test('a description with any one field damaged gives valid permissions, and widens no route', async () => {
  const holds = fc.property(fc.constantFrom(...fields), fc.constantFrom<unknown>(...damage), (field, value) => {
    const description = structuredClone(SHOP);
    field.slice(0, -1).reduce((parent, key) => parent[key], description)[field.at(-1)!] = value;
    const { judge } = imported(description);
    for (const request of ['GET /v1/admin', 'DELETE /v1/orders/7', 'GET /v1/orders?other=1', 'PUT /v1/orders/7/pay']) {
      assert.notEqual(judge(request.replace(' ', ' https://eu.example.test')), 'allow', request);
    }
  });
  await fc.assert(holds, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 150) });
});
