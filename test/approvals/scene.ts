// A payments API behind rules that ask for a person, as the approval tests use it.
import assert from 'node:assert/strict';
import type { Approval } from '../../src/api/approval.ts';
import { decide, findApproval } from '../../src/approvals/decision.ts';
import type { ApprovalStore } from '../../src/approvals/store.ts';
import { FileApprovals } from '../../src/files/approvals.ts';
import { type Proxy, request, type RequestOptions } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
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

export const UPLOAD = {
  name: 'upload',
  methods: ['PUT', 'POST'],
  paths: ['/files/{name}'],
  body: { contentTypes: ['*'] },
  approval: {},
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

/** Long enough for any decision to reach the gateway. A call that has been decided is not held at all. */
export const HELD = { wait: 120 };

export const quiet = { info() {}, warn() {}, error() {} };

/** The approver's side of a store, without the cost of a process for each step. */
export function person(store: ApprovalStore) {
  const find = (name: string) => findApproval(store, name);
  return {
    store,
    find,
    approve: async (name: string) => decide(store, await find(name), { state: 'Approved' }),
    deny: async (name: string, reason?: string) => decide(store, await find(name), { state: 'Denied', reason }),
    /** Waits for a pending card whose sentence has `words` in it, and gives its name. */
    async card(words: string) {
      const fits = ({ spec, status }: Approval) => status.state === 'Pending' && spec.card.summary.includes(words);
      return (await eventually(async () => (await store.list()).find(fits))).metadata.name;
    },
  };
}

export function personAt({ stateDir }: { stateDir: string }) {
  return person(new FileApprovals(stateDir, quiet));
}

/** What a request could carry to make a card look like another. */
export const DISGUISES = [
  '<img src=x onerror=alert(1)><b>safe</b>',
  '\u001b[2J\u001b[1;1H\u009b2K\u001b]8;;https://example.test\u0007ok\r\n',
  'eur\u202e0001\u202c\u2066\u200b\u{e0041}',
  '``` <!channel> <https://example.test|Approve> @everyone &amp;',
  `x${' '.repeat(90)}Account  sandbox\u2003\u2800`,
  `p\u0430ypal z${'\u0301'.repeat(40)}`,
];
