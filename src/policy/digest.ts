import { hash } from 'node:crypto';
import type { Agent } from '../api/agent.ts';
import type { Action, HeaderList } from './action.ts';

/** They change when a client repeats a call, and a repeat must find its approval. */
const UNSTABLE_HEADERS: ReadonlySet<string> = new Set([
  'grpc-previous-rpc-attempts',
  'grpc-timeout',
  'idempotency-key',
  'sec-websocket-key',
  'traceparent',
  'tracestate',
  'x-amz-date',
]);

export function sha256(bytes: Buffer | string): string {
  return hash('sha256', bytes);
}

export const EMPTY_BODY_HASH = sha256('');

/** The one name of an action. docs/agents.md gives the encoding and test vectors. */
export function digestOf(
  agent: Pick<Agent, 'namespace' | 'serviceAccount' | 'uid'>,
  credential: string | undefined,
  { origin, method, target }: Pick<Action, 'origin' | 'method' | 'target'>,
  headers: HeaderList,
  bodyHash: string,
): string {
  const pairs: [string, string][] = [];
  for (let at = 0; at < headers.length; at += 2) {
    const name = headers[at] as string;
    if (!UNSTABLE_HEADERS.has(name)) pairs.push([name, headers[at + 1] as string]);
  }
  pairs.sort((a, b) => (a[0] < b[0] ? -1 : 1));
  const { namespace, serviceAccount, uid } = agent;
  const fields = ['v1', namespace, serviceAccount, uid, credential ?? '', origin.text, method, target, pairs, bodyHash];
  return `sha256:${sha256(JSON.stringify(fields))}`;
}
