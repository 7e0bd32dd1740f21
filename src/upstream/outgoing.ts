import type { Readable } from 'node:stream';
import type { Refusal } from '../api/refusal.ts';
import type { HeaderList } from '../policy/action.ts';
import type { Permit } from '../policy/permit.ts';

export interface ClientCertificate {
  /** Differs between credentials and between versions of one. Connections are pooled by it. */
  readonly id: string;
  readonly cert: string;
  readonly key: string;
}

/** A request as it goes on the wire, to the permit's origin with the permit's method. */
export interface Outgoing {
  /** Path and query. */
  readonly target: string;
  /** Lower-cased names, without host and framing. */
  readonly headers: HeaderList;
  readonly body: Buffer | Readable | undefined;
  /** Content-Length, where the agent gave one. */
  readonly length: number | undefined;
  readonly clientCertificate?: ClientCertificate;
}

export interface TokenRequest {
  readonly method: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
}

/** Calls a token endpoint, vetted under the permit's networks. It follows no redirect and caps time and size. */
export type TokenFetch = (permit: Permit, url: string, request: TokenRequest) => Promise<Response | Refusal>;
