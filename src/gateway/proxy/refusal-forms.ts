import { type HeaderList, headerValue, isGrpc, type RawRequest } from '../../policy/action.ts';
import { GIT_PUSH_TYPE, gitRefusalReport } from '../../policy/body/git.ts';
import type { RefusalDocument } from '../refusal-document.ts';

export interface WireRefusal {
  readonly status: number;
  /** For HTTP/1.1. Empty for the usual one. */
  readonly statusText: string;
  readonly headers: HeaderList;
  /** Undefined when the headers say it all, as gRPC wants it. */
  readonly body: Buffer | undefined;
}

const CHALLENGE = 'Basic realm="egress-warden"';
const GIT_PATH = /\/(?:info\/refs\?service=git-|git-(?:upload|receive)-pack$)/;
/** pnpm, Yarn and Bun have this in their User-Agent too. */
const NPM = /(?:^| )npm\//;
const SIGNED_FOR_S3 = /^AWS4-.*\/s3\/aws4_request/;
const TAKES_PROBLEMS = /(?:\*|application)\/\*|application\/problem\+json/i;

/** Room for a reason, its detail and its hint, and far below what any client takes as a head. */
export const MAX_STATUS_TEXT = 1000;

/** By HTTP status. Anything else is UNAVAILABLE. */
const GRPC_CODES: Readonly<Record<number, number>> = {
  400: 3,
  401: 16,
  403: 7,
  407: 16,
  413: 8,
  428: 9,
  429: 8,
  504: 4,
};

export function grpcStatus({ status, message }: RefusalDocument): string[] {
  return ['grpc-status', `${GRPC_CODES[status] ?? 14}`, 'grpc-message', encodeURI(message.toWellFormed())];
}

/** wget, pip, requests and httpx show an error's status line, and not its body. */
function statusTextOf(message: string): string {
  return message.replace(/[^\x20-\x7e]/gu, '?').slice(0, MAX_STATUS_TEXT);
}

/** An S3 client reads no JSON, and would report that it could not parse the answer. */
function s3Error({ reason, message }: RefusalDocument): Buffer {
  const text = statusTextOf(message).replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  return Buffer.from(`<Error><Code>${reason}</Code><Message>${text}</Message></Error>\n`);
}

/** Octokit reads no type as JSON but application/json. */
function jsonType(accept: string | undefined): string {
  return accept === undefined || TAKES_PROBLEMS.test(accept) ? 'application/problem+json' : 'application/json';
}

/** The refusal in the form that this request's client will show to a person. */
export function wireRefusal(document: RefusalDocument, request?: RawRequest, bodyPrefix?: Buffer): WireRefusal {
  const { status, reason, callId, retryAfterSeconds, message } = document;
  const headers = ['egress-reason', reason, 'egress-call-id', callId];
  const asked = request?.headers.map((text, at) => (at % 2 === 0 ? text.toLowerCase() : text)) ?? [];
  const contentType = headerValue(asked, 'content-type');
  const form = (code: number, statusText: string, type: string, body: Buffer): WireRefusal => {
    headers.push('content-type', type, 'x-content-type-options', 'nosniff', 'content-length', `${body.length}`);
    return { status: code, statusText, headers, body };
  };
  if (retryAfterSeconds !== undefined) headers.push('retry-after', `${retryAfterSeconds}`);
  if (isGrpc(contentType)) {
    return {
      status: 200,
      statusText: '',
      headers: [...headers, 'content-type', 'application/grpc', ...grpcStatus(document)],
      body: undefined,
    };
  }
  if (status === 401) headers.push('www-authenticate', CHALLENGE);
  else if (status === 407) headers.push('proxy-authenticate', CHALLENGE);
  else if (contentType === GIT_PUSH_TYPE && bodyPrefix) {
    const report = gitRefusalReport(bodyPrefix, headerValue(asked, 'content-encoding'), message);
    if (report) return form(200, '', 'application/x-git-receive-pack-result', report);
  }
  if (request && GIT_PATH.test(request.target))
    return form(status, '', 'text/plain; charset=utf-8', Buffer.from(`${message}\n`));
  if (SIGNED_FOR_S3.test(headerValue(asked, 'authorization') ?? ''))
    return form(status, '', 'application/xml', s3Error(document));
  const json = (statusText: string, value: object): WireRefusal =>
    form(status, statusText, jsonType(headerValue(asked, 'accept')), Buffer.from(`${JSON.stringify(value)}\n`));
  // npm prints the status line and then `error`, as text.
  if (NPM.test(headerValue(asked, 'user-agent') ?? '')) return json('', { ...document, error: message });
  return json(statusTextOf(message), document);
}
