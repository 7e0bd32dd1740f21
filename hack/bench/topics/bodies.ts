// The whole offline judgement of a request, from its bytes to a decision, for bodies that rules inspect.
import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { localAgent } from '../../../src/api/agent.ts';
import { Refusal } from '../../../src/api/refusal.ts';
import { requestFromUrl } from '../../../src/policy/canonical.ts';
import { compile } from '../../../src/policy/compiler.ts';
import { decide } from '../../../src/policy/decide.ts';
import { permission } from '../../../test/support/manifests.ts';
import { type Figure, median } from '../figure.ts';

const ORIGIN = 'https://api.example.test';
const agent = localAgent('default/default')!;

function snapshotOf(rules: object[]) {
  const named = rules.map((rule, at) => ({ name: `rule-${at}`, methods: ['POST'], paths: [`/${at}`], ...rule }));
  const snapshot = compile([permission('bench', { origins: [ORIGIN], rules: named })]);
  if (snapshot.invalid.length > 0) throw new Error(JSON.stringify(snapshot.invalid));
  return snapshot;
}

function milliseconds(runs: number, work: () => void): number {
  const times = Array.from({ length: runs + Math.ceil(runs / 4) }, () => {
    const start = performance.now();
    work();
    return performance.now() - start;
  });
  return median(times.slice(-runs));
}

/** Milliseconds to reach the expected answer. */
function judge(runs: number, rule: object, bytes: Buffer, expected?: string, headers: string[] = []): number {
  const snapshot = snapshotOf([rule]);
  const request = requestFromUrl('POST', `${ORIGIN}/0`, ['content-type', 'application/json', ...headers], bytes.length);
  if (request instanceof Refusal) throw new Error(request.detail);
  return milliseconds(runs, () => {
    const result = decide(snapshot, agent, request, bytes, 0);
    if ((result instanceof Refusal ? result.reason : undefined) !== expected) throw new Error(JSON.stringify(result));
  });
}

/** JSON with as many items as fit in `size` bytes. */
function filled(size: number, item: (at: number) => unknown, body: (items: unknown[]) => unknown): Buffer {
  const items: unknown[] = [];
  let length = JSON.stringify(body([])).length;
  while ((length += Buffer.byteLength(JSON.stringify(item(items.length))) + 1) <= size) items.push(item(items.length));
  return Buffer.from(JSON.stringify(body(items)));
}

const object = (properties: object) => ({ type: 'object', required: Object.keys(properties), properties });
const text = { type: 'string' };

const line = object({ sku: { ...text, maxLength: 64 }, quantity: { type: 'integer', minimum: 1 }, note: text });
const orderRule = (limit = 5000) => ({
  body: {
    schema: object({
      tenant: { const: 'acme' },
      charge: { ...text, pattern: '^ch_[A-Za-z0-9]+$' },
      amount: { type: 'integer', maximum: limit * 2 },
      lines: { type: 'array', items: line },
    }),
  },
  conditions: [{ expression: `body.amount <= ${limit} && request.method == 'POST'` }],
});
const order = filled(
  4096,
  (at) => ({ sku: `sku-${at}`, quantity: at + 1, note: 'Returned unopened' }),
  (lines) => ({ tenant: 'acme', charge: 'ch_3MmlLrLkdIwHu7ix', amount: 1200, lines }),
);

const part = object({ type: { enum: ['text'] }, text });
const message = object({
  role: { enum: ['user', 'assistant'] },
  content: { anyOf: [text, { type: 'array', items: part }] },
});
const modelRule = {
  body: {
    schema: object({ model: text, max_tokens: { type: 'integer' }, messages: { type: 'array', items: message } }),
  },
  conditions: [{ expression: "body.model in ['small', 'large'] && body.max_tokens <= 8192" }],
};
const turn =
  'The test fails — see "main.ts":\n\tif (a[0] === b) { return `ok`; }\nHere is what I would try next. '.repeat(20);
const modelCall = filled(
  1024 * 1024,
  (at) => ({ role: at % 2 ? 'assistant' : 'user', content: [{ type: 'text', text: turn }] }),
  (messages) => ({ model: 'large', max_tokens: 4096, messages }),
);

const graphqlRule = {
  body: { graphql: { queries: ['repository'] } },
  conditions: [{ expression: "graphql.all(f, f.arguments.owner == 'acme')" }],
};
const query =
  'query($o: String!) { repository(owner: $o, name: "a") { issues(first: 20) { nodes { id title body } } } }';

export async function run(): Promise<Figure[]> {
  const ms = (name: string, value: number): Figure => ({ name, value, unit: 'ms' });
  const json = (value: unknown) => Buffer.from(JSON.stringify(value));
  const bomb = brotliCompressSync(Buffer.alloc(256 << 20, ' '), { params: { [constants.BROTLI_PARAM_QUALITY]: 2 } });
  const quadratic = { body: { schema: {} }, conditions: [{ expression: 'body.all(a, body.all(b, a + b >= 0))' }] };
  const numbers = json(Array.from({ length: 100_000 }, (_, at) => at));
  let limit = 5000;
  const distinctRules = () => Array.from({ length: 1000 }, () => orderRule(limit++));
  return [
    {
      name: '4 KiB of JSON, with a schema and a condition',
      value: 1000 * judge(8000, orderRule(), order),
      unit: 'µs',
      atMost: 300,
    },
    {
      name: 'A GraphQL query, with a condition',
      value: 1000 * judge(8000, graphqlRule, json({ query, variables: { o: 'acme' } })),
      unit: 'µs',
    },
    ms('A 1 MiB model call, with a schema and a condition', judge(100, modelRule, modelCall)),
    ms('The same, gzipped', judge(100, modelRule, gzipSync(modelCall), undefined, ['content-encoding', 'gzip'])),
    ms(
      'For comparison, decoding it and JSON.parse alone',
      milliseconds(100, () => JSON.parse(modelCall.toString())),
    ),
    ms('Refusing a bomb of 256 MiB', judge(20, modelRule, bomb, 'body-too-large', ['content-encoding', 'br'])),
    ms('Refusing 1 MiB of nesting', judge(20, modelRule, Buffer.alloc(1024 * 1024, '['), 'body-malformed')),
    ms('Refusing a condition of 10 billion steps', judge(5, quadratic, numbers, 'condition-failed')),
    ms(
      'Compiling 1,000 rules, each with its own schema and condition',
      milliseconds(3, () => snapshotOf(distinctRules())),
    ),
  ];
}
