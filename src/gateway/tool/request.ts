import { Refusal } from '../../api/refusal.ts';
import type { RawRequest } from '../../policy/action.ts';
import { requestFromUrl } from '../../policy/canonical.ts';
import type { HttpRequest } from './schemas.ts';

interface ToolRequest {
  readonly request: RawRequest;
  readonly body: Buffer;
}

function bodyText(body: HttpRequest['body']): string | Refusal {
  if (typeof body === 'string' || !body) return body ?? '';
  let inexact = false;
  try {
    const text = JSON.stringify(body, (_, value: unknown) => {
      inexact ||= typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
      return value;
    });
    if (!inexact) return text;
    return new Refusal('body-malformed', 'A number in the body may have been rounded. Give the body as text.');
  } catch {
    // Parsed JSON can fail to be written only by exhausting the stack.
    return new Refusal('body-malformed', 'The body is nested too deeply.');
  }
}

/** The request that a tool call asks for. Nothing of the HTTP request that carried the call is in it. */
export function toolRequest({ url, method, headers, body, credential_name }: HttpRequest): ToolRequest | Refusal {
  const text = bodyText(body);
  if (text instanceof Refusal) return text;
  const bytes = Buffer.from(text);
  const list: string[] = [];
  const names = new Set<string>();
  for (const [name, value] of Object.entries(headers ?? {})) {
    names.add(name.toLowerCase());
    // A model cannot read a compressed answer.
    if (name.toLowerCase() !== 'accept-encoding') list.push(name, value);
  }
  if (credential_name) list.push('egress-credential', credential_name);
  if (body && typeof body !== 'string' && !names.has('content-type')) list.push('content-type', 'application/json');
  // GitHub, among others, refuses a request without one.
  if (!names.has('user-agent')) list.push('user-agent', 'egress-warden');
  const request = requestFromUrl((method ?? 'GET').toUpperCase(), url, list, bytes.length);
  if (request instanceof Refusal) return request;
  return request.websocket
    ? new Refusal('upgrade-not-allowed', 'A tool call cannot open a WebSocket.')
    : { request, body: bytes };
}
