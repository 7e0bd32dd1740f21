import { type HeaderList, headerValue, type RawRequest } from '../../policy/action.ts';
import { GIT_PUSH_TYPE, gitRefusalReport } from '../../policy/body/git.ts';
import type { RefusalDocument } from '../refusal-document.ts';

export interface WireRefusal {
  readonly status: number;
  readonly headers: HeaderList;
  /** Undefined when the headers say it all, as gRPC wants it. */
  readonly body: Buffer | undefined;
}

const CHALLENGE = 'Basic realm="egress-warden"';
const GIT_PATH = /\/(?:info\/refs\?service=git-|git-(?:upload|receive)-pack$)/;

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

export function isGrpc(contentType: string | undefined): boolean {
  return contentType !== undefined && /^application\/grpc(?:$|[+;])/.test(contentType);
}

/** The refusal in the form that this request's client will show to a person. */
export function wireRefusal(document: RefusalDocument, request?: RawRequest, bodyPrefix?: Buffer): WireRefusal {
  const { status, reason, callId, retryAfterSeconds, message } = document;
  const headers = ['egress-reason', reason, 'egress-call-id', callId];
  const asked = request?.headers.map((text, at) => (at % 2 === 0 ? text.toLowerCase() : text)) ?? [];
  const contentType = headerValue(asked, 'content-type');
  const form = (code: number, type: string, body: Buffer): WireRefusal => {
    headers.push('content-type', type, 'x-content-type-options', 'nosniff', 'content-length', `${body.length}`);
    return { status: code, headers, body };
  };
  if (retryAfterSeconds !== undefined) headers.push('retry-after', `${retryAfterSeconds}`);
  if (isGrpc(contentType)) {
    return {
      status: 200,
      headers: [...headers, 'content-type', 'application/grpc', ...grpcStatus(document)],
      body: undefined,
    };
  }
  if (status === 401) headers.push('www-authenticate', CHALLENGE);
  else if (status === 407) headers.push('proxy-authenticate', CHALLENGE);
  else if (contentType === GIT_PUSH_TYPE && bodyPrefix) {
    const report = gitRefusalReport(bodyPrefix, headerValue(asked, 'content-encoding'), message);
    if (report) return form(200, 'application/x-git-receive-pack-result', report);
  }
  if (request && GIT_PATH.test(request.target))
    return form(status, 'text/plain; charset=utf-8', Buffer.from(`${message}\n`));
  return form(status, 'application/problem+json', Buffer.from(`${JSON.stringify(document)}\n`));
}
