import type { Refusal } from '../api/refusal.ts';
import type { Origin } from './origin.ts';
import type { QueryParameter } from './query.ts';

/** Names and values in turn, in the order sent. Bytes beyond ASCII are Latin-1, as node:http gives them. */
export type HeaderList = readonly string[];

/** A request as a door received it. Nothing in it has been checked. */
export interface RawRequest {
  readonly method: string;
  readonly scheme: string;
  readonly authority: string;
  /** Path and query. */
  readonly target: string;
  readonly headers: HeaderList;
  /** 0 without a body, and undefined for one whose length is not declared. */
  readonly bodyLength: number | undefined;
  readonly websocket: boolean;
}

/** A request parsed once. This is what is judged, approved, logged and sent. */
export interface Action {
  readonly method: string;
  readonly origin: Origin;
  /** Byte for byte as the agent sent it. */
  readonly path: string;
  /** The path's segments after one percent-decoding. `/` has one, which is empty. */
  readonly segments: readonly string[];
  /** Path and query byte for byte, less a placeholder. */
  readonly target: string;
  readonly query: readonly QueryParameter[];
  /** Lower-cased names, without host, framing, hop-by-hop and `Egress-*` headers, or a placeholder. */
  readonly headers: HeaderList;
  readonly bodyLength: number | undefined;
  /** The media type, lower-cased and without parameters. */
  readonly contentType: string | undefined;
  readonly websocket: boolean;
  /** The credential's name as the agent gave it. */
  readonly credentialName: string | undefined;
  /** Why no rule can allow it, if it can be read in more than one way. Its other fields then serve records only. */
  readonly defect: Refusal | undefined;
}

/** RFC 9110 section 9.2.1. */
export function isSafeMethod(method: string): boolean {
  return method === 'GET' || method === 'HEAD' || method === 'OPTIONS';
}

export function isGrpc(contentType: string | undefined): boolean {
  return contentType !== undefined && /^application\/grpc(?:$|[+;])/i.test(contentType);
}

/** A header's value without the spaces and tabs around it. `trim` would also take bytes of UTF-8 for spaces. */
export function withoutBlanks(value: string): string {
  let start = 0;
  let end = value.length;
  while (value[start] === ' ' || value[start] === '\t') start++;
  while (end > start && (value[end - 1] === ' ' || value[end - 1] === '\t')) end--;
  return value.slice(start, end);
}

/** The first value of the header `name`, in a list with lower-cased names. */
export function headerValue(headers: HeaderList, name: string): string | undefined {
  for (let at = 0; at < headers.length; at += 2) if (headers[at] === name) return headers[at + 1];
  return undefined;
}

/** The headers for which `keep` holds. */
export function filterHeaders(headers: HeaderList, keep: (name: string, value: string) => boolean): string[] {
  const kept: string[] = [];
  for (let at = 0; at < headers.length; at += 2) {
    const name = headers[at] as string;
    const value = headers[at + 1] as string;
    if (keep(name, value)) kept.push(name, value);
  }
  return kept;
}
