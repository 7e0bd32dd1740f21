import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import { json } from 'node:stream/consumers';
import type { Log } from '../../api/log.ts';
import { errorMessage } from '../../api/text.ts';
import { type AdmissionRequest, reviewOf, type Webhook } from './review.ts';

/** A review holds an object and its old version, and the API server takes at most 3 MiB of each. */
export const MAX_REVIEW_BYTES = 7 * 1024 * 1024;
/** Longer than the API server keeps an idle connection, so that it never sends on one that we are closing. */
const KEEP_ALIVE_MS = 120_000;

export interface WebhookServerOptions {
  readonly listen: { readonly host: string; readonly port: number };
  /** Paths are secrets: a caller without one gets nothing parsed or looked up. */
  readonly webhookAt: (path: string) => Webhook | undefined;
  /** What the controller still waits for, if anything. */
  readonly waitingFor: () => string | undefined;
  readonly log: Log;
}

async function answer(request: IncomingMessage, options: WebhookServerOptions): Promise<[number, string | object]> {
  const [path = ''] = request.url?.split('?') ?? [];
  if (path === '/healthz') return [200, 'ok'];
  const waiting = options.waitingFor();
  if (waiting !== undefined) return [503, `waiting for ${waiting}`];
  if (path === '/readyz') return [200, 'ok'];
  const webhook = options.webhookAt(path);
  if (!webhook || request.method !== 'POST') return [404, 'not found'];
  if (!(Number(request.headers['content-length']) <= MAX_REVIEW_BYTES)) {
    return [413, `a review must declare its length, of at most ${MAX_REVIEW_BYTES} bytes`];
  }
  const review = (await json(request).catch(() => null)) as { request?: AdmissionRequest<never> } | null;
  if (!review?.request?.object) return [400, 'not an AdmissionReview'];
  return [200, reviewOf(review.request.uid, await webhook(review.request))];
}

function send(response: ServerResponse, status: number, body: string | object): void {
  const text = typeof body === 'string';
  response.writeHead(status, { 'content-type': text ? 'text/plain' : 'application/json' });
  response.end(text ? `${body}\n` : JSON.stringify(body));
}

/** Handshakes fail until `setSecureContext` gives it a certificate. */
export async function openWebhookServer(options: WebhookServerOptions): Promise<Server> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    answer(request, options).then(
      ([status, body]) => send(response, status, body),
      (error: unknown) => {
        options.log.error({ error: errorMessage(error) }, 'could not review');
        // An error and not a refusal, so that each webhook's failurePolicy decides.
        send(response, 500, errorMessage(error));
      },
    );
  });
  await once(server.listen(options.listen), 'listening');
  return server;
}
