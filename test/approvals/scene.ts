// A payments API behind rules that ask for a person, as the approval tests use it.
import assert from 'node:assert/strict';
import { type Proxy, request, type RequestOptions } from '../support/client.ts';
import { credential, permission, secret } from '../support/manifests.ts';

export const TOKEN = 'sk-payments-4f9a1c';

export const REFUND = {
  name: 'refund',
  methods: ['POST', 'PUT'],
  paths: ['/v1/refunds', '/v1/refunds/{id}'],
  query: { allow: ['*'] },
  headers: { allow: ['X-Account'] },
  body: { contentTypes: ['application/json'] },
  approval: { summary: 'Refund {{ body.amount }} EUR to {{ body.customer }}' },
  evidence: ['/amount', '/customer', '/note'],
};

export const READ = {
  name: 'read',
  methods: ['GET', 'POST'],
  paths: ['/v1/customers/{id}'],
  approval: { scope: 'Session' },
};

export function payments(name: string, origins: string[], spec: object = {}, namespace = 'default') {
  const bearer = { token: { name, key: 'token' } };
  return [
    secret(name, { token: TOKEN }, namespace),
    credential(name, { label: 'Payments, live', account: 'acme-production', origins, bearer, ...spec }, namespace),
  ];
}

export function grant(name: string, origins: string[], rules: object[], spec: object = {}, namespace = 'default') {
  return permission(name, { credential: name, origins, rules, ...spec }, namespace);
}

export interface Send extends Omit<RequestOptions, 'headers'> {
  headers?: Record<string, string>;
  /** Seconds for which the gateway holds the call. */
  wait?: number;
}

/** A call with the payments credential that is not held unless `wait` says so. */
export function send(gateway: Proxy, url: string, { wait = 0, headers, body, method, signal }: Send = {}) {
  const type = body === undefined ? {} : { 'content-type': 'application/json' };
  return request(gateway, url, {
    method: method ?? (body === undefined ? 'GET' : 'POST'),
    headers: { 'egress-credential': 'payments', 'egress-wait': `${wait}`, ...type, ...headers },
    body,
    signal,
  });
}

/** Sends a call that must be put to a person, and gives the approval's name. */
export async function ask(gateway: Proxy, url: string, options?: Send): Promise<string> {
  const answer = await send(gateway, url, options);
  assert.deepEqual([answer.status, answer.reason], [428, 'approval-pending'], answer.text);
  return answer.json().approval;
}

export function refund(amount: number, customer = 'cus_1', note?: string): string {
  return JSON.stringify({ amount, customer, note });
}

export const quiet = { info() {}, warn() {}, error() {} };
