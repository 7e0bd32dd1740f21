import assert from 'node:assert/strict';
import { localAgent } from '../../src/api/agent.ts';
import { Refusal } from '../../src/api/refusal.ts';
import { parseDestination } from '../../src/policy/address.ts';
import { canonicalize, requestFromUrl } from '../../src/policy/canonical.ts';
import { compile } from '../../src/policy/compiler.ts';
import { decide } from '../../src/policy/decide.ts';
import { judgeHead } from '../../src/policy/matcher.ts';
import { permission } from '../support/manifests.ts';

export const ORIGIN = 'https://api.example.test';
export const NOW = Date.parse('2030-01-01T00:00:00Z');
export const RUNS = { seed: Number(process.env.FUZZ_SEED ?? 7), numRuns: Number(process.env.FUZZ_RUNS ?? 300) };

/** A permission for ORIGIN whose rules default to GET of any path. */
export function grant(name, rules, more = {}, namespace = 'default') {
  const full = [rules].flat().map((rule, at) => ({ name: `r${at}`, methods: ['GET'], paths: ['/**'], ...rule }));
  return permission(name, { origins: [ORIGIN], networks: [], rules: full, ...more }, namespace);
}

/** `judge` gives the decision or refusal, and `verdict` gives 'allow' or the reason. */
export function policyOf(manifests, { ceilings = {}, invalid = 0 } = {}) {
  const snapshot = compile(manifests.flat(), ceilings);
  assert.equal(snapshot.invalid.length, invalid, JSON.stringify(snapshot.invalid));
  const judge = (
    url,
    { method = 'GET', headers = {}, body, agent = localAgent('default/default'), now = NOW, addresses = [] } = {},
  ) => {
    const bytes = body === undefined ? undefined : Buffer.from(body);
    const list = Array.isArray(headers) ? headers : Object.entries(headers).flat();
    const request = requestFromUrl(method, url.startsWith('/') ? ORIGIN + url : url, list, bytes?.length ?? 0);
    return request instanceof Refusal
      ? request
      : decide(snapshot, agent, request, bytes, now, addresses.map(parseDestination));
  };
  return { snapshot, judge, verdict: (url, options) => judge(url, options).reason ?? 'allow' };
}

/** Asserts a verdict for each URL. */
export function assertVerdicts({ verdict }, expected, options) {
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((url) => [url, verdict(url, options)])), expected);
}

/** The judgement of a head alone. Without `length` it is the body's, and an undefined one is not declared. */
export function headOf({ snapshot }, path, options) {
  const { method = 'GET', headers = {}, body = '' } = options;
  const length = 'length' in options ? options.length : body.length;
  const grants = snapshot.grantsFor(localAgent('default/default'));
  const request = requestFromUrl(method, ORIGIN + path, Object.entries(headers).flat(), length);
  return judgeHead(grants, canonicalize(request, grants), NOW);
}
