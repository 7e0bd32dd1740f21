import { Refusal } from '../api/refusal.ts';
import type { Permit } from '../policy/permit.ts';
import type { TokenFetch, TokenRequest } from '../upstream/outgoing.ts';
import { fitsHeader, MAX_SECRET_LENGTH } from './values.ts';

export interface Issuing {
  readonly tokenFetch: TokenFetch;
  readonly now: () => number;
}

/** The endpoint's answer may quote our secret, so nothing of it goes into `fault` but its status. */
export function tokenFailure(fault: string): Refusal {
  return new Refusal('token-request-failed', `The credential's token endpoint ${fault}.`);
}

/** Asks for a token, which is expected in the JSON member `field`. */
export async function requestToken(
  { tokenFetch }: Issuing,
  permit: Permit,
  url: string,
  request: Omit<TokenRequest, 'method'>,
  field: string,
): Promise<{ token: string; answer: Record<string, unknown> } | Refusal> {
  const headers = { accept: 'application/json', 'user-agent': 'egress-warden', ...request.headers };
  const response = await tokenFetch(permit, url, { method: 'POST', headers, body: request.body });
  if (response instanceof Refusal) return response;
  const answer = (await response.json().catch(() => undefined)) as Record<string, unknown> | null | undefined;
  if (!response.ok) return tokenFailure(`answered with status ${response.status}`);
  const token = answer?.[field];
  if (!answer || typeof token !== 'string') return tokenFailure(`gave no JSON with "${field}"`);
  if (token.length > MAX_SECRET_LENGTH || !fitsHeader(token)) return tokenFailure('gave a token unfit for a header');
  return { token, answer };
}
