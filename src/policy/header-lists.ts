import { NameList } from './name-list.ts';

/**
 * Forwarded under every rule: they describe the content, the client or the protocol, and choose no other effect.
 * `accept-*` would be too wide: Accept-Profile chooses the database schema that PostgREST reads.
 */
export const BASELINE_HEADERS = [
  'accept',
  'accept-charset',
  'accept-encoding',
  'accept-language',
  'access-control-request-headers',
  'access-control-request-method',
  'anthropic-version',
  'cache-control',
  'content-digest',
  'content-disposition',
  'content-encoding',
  'content-language',
  'content-md5',
  'content-type',
  'dnt',
  'git-protocol',
  'grpc-accept-encoding',
  'grpc-encoding',
  'grpc-message-type',
  'grpc-previous-rpc-attempts',
  'grpc-timeout',
  'idempotency-key',
  'if-match',
  'if-modified-since',
  'if-none-match',
  'if-range',
  'if-unmodified-since',
  'last-event-id',
  'mcp-*',
  'origin',
  'pragma',
  'sec-gpc',
  'sec-purpose',
  'sec-websocket-extensions',
  'sec-websocket-key',
  'sec-websocket-protocol',
  'sec-websocket-version',
  'service-worker',
  'stripe-version',
  'te',
  'traceparent',
  'tracestate',
  'user-agent',
  'x-github-api-version',
];

/** Dropped unless a rule allows them: the call means the same without. `npm-*` would take in `npm-otp`, a password. */
export const TELEMETRY_HEADERS = [
  'amz-sdk-*',
  'available-dictionary',
  'baggage',
  'device-memory',
  'dictionary-id',
  'downlink',
  'dpr',
  'ect',
  'npm-auth-type',
  'npm-command',
  'npm-in-ci',
  'npm-scope',
  'npm-session',
  'pacote-*',
  'priority',
  'referer',
  'rtt',
  'save-data',
  'sec-ch-*',
  'sec-fetch-*',
  'sec-speculation-tags',
  'sentry-trace',
  'time-zone',
  'upgrade-insecure-requests',
  'viewport-width',
  'width',
  'x-amz-user-agent',
  'x-amzn-trace-id',
  'x-stainless-*',
  'x-stripe-client-*',
];

/** Refused under every rule: they would make the upstream act on another method, URL or caller than was judged. */
export const FORBIDDEN_HEADERS = [
  'forwarded',
  'x-envoy-original-path',
  'x-forwarded',
  'x-forwarded-*',
  'x-host',
  'x-http-host-override',
  'x-http-method',
  'x-http-method-override',
  'x-method-override',
  'x-original-host',
  'x-original-method',
  'x-original-uri',
  'x-original-url',
  'x-real-ip',
  'x-rewrite-url',
];

/** Forwarded with an `awsSigV4` credential: they describe the signature and the payload. */
export const SIGV4_HEADERS = [
  'x-amz-checksum-*',
  'x-amz-content-sha256',
  'x-amz-date',
  'x-amz-decoded-content-length',
  'x-amz-sdk-checksum-algorithm',
  'x-amz-trailer',
];

/** They belong to one connection, and each hop writes its own (RFC 9110 section 7.6.1). */
export const HOP_HEADERS: ReadonlySet<string> = new Set([
  'connection',
  'http2-settings',
  'keep-alive',
  'proxy-authenticate',
  'proxy-authorization',
  'proxy-connection',
  'transfer-encoding',
  'upgrade',
]);

export const BASELINE = new NameList(BASELINE_HEADERS);
export const TELEMETRY = new NameList(TELEMETRY_HEADERS);
export const FORBIDDEN = new NameList(FORBIDDEN_HEADERS);
export const SIGV4 = new NameList(SIGV4_HEADERS);

/** CGI-style servers read `X_Foo` as `X-Foo`. */
export function foldHeaderName(name: string): string {
  return name.toLowerCase().replace(/[_.]/g, '-');
}
