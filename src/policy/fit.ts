import { Refusal } from '../api/refusal.ts';
import { quote } from '../api/text.ts';
import type { Action, HeaderList } from './action.ts';
import { judgeBodyHead } from './body-limits.ts';
import type { Grants } from './grants.ts';
import { judgeHeaders } from './headers.ts';
import type { Credential, Rule } from './model.ts';
import { coversOrigin } from './origin.ts';
import { type Params, separatorIn } from './path-pattern.ts';
import { judgeQuery, queryHas, refuseOpaque } from './query.ts';
import type { Route } from './site.ts';

/** A route whose pattern the request's path fits. */
export interface Hit extends Route {
  readonly params: Params;
}

/** A rule that allows all that the request's head shows. */
export interface Match extends Hit {
  readonly credential: Credential | undefined;
  readonly autoAttached: boolean;
  /** The headers that this rule forwards. */
  readonly headers: HeaderList;
}

export function allowsMethod({ spec: { methods } }: Rule, method: string): boolean {
  return methods.includes(method) || methods.includes('*');
}

function standing(grants: Grants, { permission }: Rule, action: Action, now: number): Credential | Refusal | undefined {
  const key = permission.credentialKey;
  if (now >= permission.expiresAt) {
    return new Refusal('permission-expired', `The permission ended at ${permission.spec.expiresAt}.`);
  }
  const suspender = grants.suspendedBy(key, action.origin);
  if (suspender !== undefined) {
    const detail = `The permission ${suspender} asks for approvals or limits on such calls, and is invalid.`;
    return new Refusal('credential-suspended', detail);
  }
  if (key === undefined) return undefined;
  const credential = grants.credentials.get(key);
  if (!credential) return new Refusal('credential-unavailable', `The credential ${key} is missing or invalid.`);
  if (now >= credential.expiresAt) {
    return new Refusal('credential-expired', `The credential ${key} expired at ${credential.spec.expiresAt}.`);
  }
  for (const allowed of credential.origins) if (coversOrigin(allowed, action.origin)) return credential;
  return new Refusal('credential-not-allowed', `The credential ${key} is never sent to ${action.origin.text}.`);
}

/** Holds the rest of a head against a rule whose credential, origin, method and path are the request's. */
export function fit(grants: Grants, { rule, pattern, params }: Hit, action: Action, now: number): Match | Refusal {
  const credential = standing(grants, rule, action, now);
  if (credential instanceof Refusal) return credential;
  const split = separatorIn(params, rule.spec.encodedSlash === true);
  if (split !== undefined) {
    return new Refusal('path-not-allowed', `{${split}} in ${pattern.text} may not hold an encoded "/" or a ";".`);
  }
  if (action.websocket && !rule.spec.websocket) return new Refusal('upgrade-not-allowed', 'No WebSocket is allowed.');
  const keyParameter = credential?.spec.query?.name;
  if (keyParameter !== undefined && queryHas(action.query, keyParameter)) {
    return new Refusal('agent-credential', `The parameter ${quote(keyParameter)} holds a key of the agent's own.`);
  }
  const queryRefusal =
    judgeQuery(rule.query, action.query) ??
    (credential?.spec.awsSigV4 && refuseOpaque(action.query, 'The signature covers the query'));
  if (queryRefusal) return queryRefusal;
  const headers = judgeHeaders(rule.headers, credential, action.headers);
  if (headers instanceof Refusal) return headers;
  const autoAttached = credential !== undefined && action.credentialName === undefined;
  return judgeBodyHead(rule.body, action) ?? { rule, pattern, params, credential, autoAttached, headers };
}
