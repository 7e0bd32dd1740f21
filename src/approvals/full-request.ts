import { isUtf8 } from 'node:buffer';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Approval } from '../api/approval.ts';
import { Refusal } from '../api/refusal.ts';
import { codingOf, decode } from '../policy/body/coding.ts';
import { EMPTY_BODY_HASH, sha256 } from '../policy/digest.ts';
import type { HeldRequest, HeldRequests } from './held.ts';
import { undisguised } from './legible.ts';

/** On the operator channel, followed by `NAMESPACE/NAME`. */
export const HELD_PATH = '/held/';
/** Every body that a rule inspects by default. A larger one is for saving to a file. */
export const MAX_SHOWN_BYTES = 1024 * 1024;
/** Enough of a binary body to recognise it, and to read the commands of a git push. */
const MAX_DUMPED_BYTES = 2048;
const DUMP_WIDTH = 16;

/** One line of JSON, then the body as it is, so that an upload is not copied to be shown. */
export function serveHeld(held: HeldRequests, { url = '' }: IncomingMessage, response: ServerResponse): void {
  const request = held.get(url.slice(HELD_PATH.length));
  if (!request) return void response.writeHead(404).end();
  response.writeHead(200, { 'content-type': 'application/octet-stream' });
  response.write(`${JSON.stringify({ ...request, body: undefined })}\n`);
  response.end(request.body);
}

/** Reads what `serveHeld` wrote. Undefined unless it is the request that the card was made from. */
export function parseHeld(bytes: Buffer, { spec }: Approval): HeldRequest | undefined {
  const cut = bytes.indexOf('\n');
  const head = JSON.parse(bytes.toString('utf8', 0, cut)) as HeldRequest;
  const rest = bytes.subarray(cut + 1);
  const whole = sha256(rest) === (spec.card.body?.sha256 ?? EMPTY_BODY_HASH);
  return head.digest === spec.digest ? { ...head, body: whole ? rest : undefined } : undefined;
}

interface RequestView {
  /** The request line, the headers, a blank line and the body. Every line is safe to show. */
  readonly lines: readonly string[];
  /** How the body shown differs from the body sent. */
  readonly notes: readonly string[];
}

function hexDump(bytes: Buffer): string[] {
  return Array.from({ length: Math.ceil(bytes.length / DUMP_WIDTH) }, (_, row) => {
    const part = bytes.subarray(row * DUMP_WIDTH, (row + 1) * DUMP_WIDTH);
    const hex = part.toString('hex').replace(/../g, '$& ');
    return `${hex.padEnd(DUMP_WIDTH * 3)} ${part.toString('latin1').replace(/[^ -~]/g, '.')}`;
  });
}

function bodyView({ body, headers }: HeldRequest): RequestView {
  if (!body) {
    return { lines: [], notes: ['The body was too large to keep. It can be read while the agent waits on this call.'] };
  }
  const coding = codingOf(headers.find(([name]) => name === 'content-encoding')?.[1]);
  const decoded = coding === undefined ? body : decode(body, coding, MAX_SHOWN_BYTES);
  const plain = decoded instanceof Refusal ? body : decoded;
  const notes = plain === body ? [] : [`The body is shown decoded from ${coding}.`];
  const text = isUtf8(plain) && !plain.includes(0);
  const shown = plain.subarray(0, text ? MAX_SHOWN_BYTES : MAX_DUMPED_BYTES);
  if (shown.length < plain.length) {
    notes.push(`Only the first ${shown.length} of ${plain.length} bytes are shown. Save the body to read all of it.`);
  }
  return { lines: text ? shown.toString().split('\n') : hexDump(shown), notes };
}

export function requestView(request: HeldRequest): RequestView {
  const head = [`${request.method} ${request.url}`, ...request.headers.map(([name, value]) => `${name}: ${value}`)];
  if (request.bodyBytes === 0) return { lines: head.map(undisguised), notes: [] };
  const { lines, notes } = bodyView(request);
  return { lines: [...head, '', ...lines].map(undisguised), notes };
}
