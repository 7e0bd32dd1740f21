import assert from 'node:assert/strict';
import { localAgent } from '../../src/api/agent.ts';
import { describeProblem } from '../../src/api/manifest.ts';
import { Refusal } from '../../src/api/refusal.ts';
import { requestFromUrl } from '../../src/policy/canonical.ts';
import { compile } from '../../src/policy/compiler.ts';
import { decide } from '../../src/policy/decide.ts';
import { permission } from '../support/manifests.ts';

export const JSON_TYPE = 'application/json';
export const FORM_TYPE = 'application/x-www-form-urlencoded';

/** Property tests are the same on every run. FUZZ_RUNS lengthens them, and FUZZ_SEED varies them. */
export const FUZZ = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 300) };

const ORIGIN = 'https://api.example.test';

export interface Sending {
  method?: string;
  target?: string;
  type?: string;
  headers?: string[];
}

function snapshotOf(rules: object[]) {
  const base = { methods: ['*'], paths: ['/{first}/**'], query: { allow: ['*'] }, headers: { allow: ['*'] } };
  const named = rules.map((rule, at) => ({ name: `rule-${at}`, ...base, ...rule }));
  return compile([permission('test', { origins: [ORIGIN], rules: named })]);
}

/** What the compiler says of a rule, one problem a line. */
export function problemsOf(rule: object): string {
  return snapshotOf([rule])
    .invalid.flatMap(({ problems }) => problems.map(describeProblem))
    .join('\n');
}

/** Compiles rules that allow any head, and judges bodies offline. A body that is not text or bytes is sent as JSON. */
export function judging(...rules: object[]) {
  const snapshot = snapshotOf(rules);
  assert.deepEqual(snapshot.invalid, []);
  return (body: unknown, { method = 'POST', target = '/a', type = JSON_TYPE, headers = [] }: Sending = {}) => {
    const bytes = Buffer.isBuffer(body) ? body : Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
    const request = requestFromUrl(method, ORIGIN + target, ['content-type', type, ...headers], bytes.length);
    assert.ok(!(request instanceof Refusal));
    return decide(snapshot, localAgent('default/default')!, request, bytes, 0);
  };
}

type Result = ReturnType<ReturnType<typeof judging>>;

export function allowed(result: Result) {
  assert.ok(!(result instanceof Refusal), result instanceof Refusal ? `${result.reason}: ${result.detail}` : '');
  return result;
}

export function refused(result: Result, reason: string, detail = /./) {
  assert.ok(result instanceof Refusal, `allowed, where ${reason} ${detail} was expected`);
  assert.equal(result.reason, reason, result.detail);
  assert.match(result.detail, detail);
}

/** A rule with one condition, for JSON and forms. */
export function condition(expression: string, rest: object = {}) {
  return { body: { contentTypes: ['*'] }, conditions: [{ expression }], ...rest };
}
