import type { Agent } from '../api/agent.ts';
import { type Coordinate, type Reason, REASONS } from '../api/reasons.ts';
import { Refusal } from '../api/refusal.ts';
import { type Destination, parseDestination } from '../policy/address.ts';
import { requestFromUrl } from '../policy/canonical.ts';
import { decide, type Decision } from '../policy/decide.ts';
import { parseOrigin } from '../policy/origin.ts';
import type { Snapshot } from '../policy/snapshot.ts';

export type Header = readonly [name: string, value: string];

/** A request that is judged and never sent. */
export interface Trial {
  readonly method: string;
  readonly url: string;
  readonly credential?: string | undefined;
  readonly headers: readonly Header[];
  readonly body?: Buffer | undefined;
  /** What the host is supposed to resolve to. */
  readonly addresses: readonly Destination[];
}

export interface Passed {
  readonly verdict: 'allow' | 'ask';
  readonly permission: string;
  readonly rule: string;
  readonly path: string;
  readonly credential?: string | undefined;
  readonly autoAttached?: true | undefined;
  readonly exception?: true | undefined;
  readonly operations?: readonly string[] | undefined;
  readonly approvals: readonly { permission: string; rule: string; scope: string; summary?: string | undefined }[];
  readonly rateLimits: readonly { permission: string; rule: string; cost: number; requests?: number; per?: string }[];
}

export interface Refused {
  readonly verdict: 'deny';
  readonly reason: Reason;
  readonly coordinate: Coordinate;
  readonly status: number;
  readonly detail: string;
  readonly hint: string;
  /** The nearest. */
  readonly permission?: string | undefined;
  readonly rule?: string | undefined;
}

/** A literal address is its own answer, whatever else was supposed. */
export function destinationsOf(host: string | undefined, supposed: readonly Destination[]): readonly Destination[] {
  const literal = parseDestination(host ?? '');
  return literal ? [literal] : supposed;
}

export function judgeTrial(snapshot: Snapshot, agent: Agent, trial: Trial, now: number): Decision | Refusal {
  const { method, url, credential, body } = trial;
  // As on the wire, where a header's bytes beyond ASCII are read as Latin-1.
  const headers = trial.headers.flat().map((text) => Buffer.from(text).toString('latin1'));
  if (credential !== undefined) headers.push('egress-credential', credential);
  const request = requestFromUrl(method, url, headers, body?.length ?? 0);
  if (request instanceof Refusal) return request;
  const destinations = destinationsOf(parseOrigin(request.scheme, request.authority)?.host, trial.addresses);
  return decide(snapshot, agent, request, body, now, destinations);
}

export function contentTypeOf(headers: readonly Header[]): string | undefined {
  return headers.find(([name]) => name.toLowerCase() === 'content-type')?.[1];
}

/** For a body given as text without its type. */
export function assumedContentType(body: Buffer): string {
  return /^\s*[{[]/.test(body.toString('latin1', 0, 256)) ? 'application/json' : 'application/x-www-form-urlencoded';
}

/** A judgement as `-o json` prints it. */
export function summarize(result: Decision | Refusal): Passed | Refused {
  if (result instanceof Refusal) {
    const { reason, detail, notes } = result;
    const { coordinate, status, hint } = REASONS[reason];
    return {
      verdict: 'deny',
      reason,
      coordinate,
      status,
      detail,
      hint,
      permission: notes.permission,
      rule: notes.rule,
    };
  }
  const { match, needs, charges, operations } = result;
  return {
    verdict: needs.length > 0 ? 'ask' : 'allow',
    permission: match.rule.permission.key,
    rule: match.rule.name,
    path: match.pattern.text,
    credential: match.credential?.key,
    autoAttached: match.autoAttached || undefined,
    exception: match.rule.permission.spec.exception || undefined,
    operations,
    approvals: needs.map(({ rule, scope, summary }) => ({
      permission: rule.permission.key,
      rule: rule.name,
      scope,
      summary,
    })),
    rateLimits: charges.map(({ rule, cost }) => ({
      permission: rule.permission.key,
      rule: rule.name,
      cost,
      requests: rule.spec.rateLimit?.requests,
      per: rule.spec.rateLimit?.per,
    })),
  };
}
