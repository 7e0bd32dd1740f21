// One agent's connections, kept alive and opened again as they break, and the four ways to make a call on them.
import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';
import { NAMED } from '../audit/gateways.ts';
import type { Pod } from './fleet.ts';

export interface Plan {
  readonly way: 'h1' | 'h2' | 'ws' | 'tool';
  readonly method: string;
  readonly origin: string;
  readonly path: string;
  readonly body?: string;
  /** `vanish` leaves halfway through its body. */
  readonly manner?: 'trickle' | 'vanish';
}

export interface Answer {
  readonly status: number;
  readonly reason?: string;
  /** Absent unless the body ended as a whole one does. */
  readonly body?: string;
}

const JSON_TYPE = { 'content-type': 'application/json' };

async function upload(request: any, { body = '', manner }: Plan, leave: () => void): Promise<void> {
  if (manner === 'vanish') {
    // Being asked for the body proves that the gateway has the call.
    request.once('continue', () => request.write(body.slice(0, body.length / 2), leave));
    request.flushHeaders?.();
  } else if (manner === 'trickle') {
    for (const character of body) {
      request.write(character);
      await sleep(5);
    }
    request.end();
  } else request.end(body || undefined);
}

function headersOf({ body, manner }: Plan) {
  const length = manner === 'trickle' ? {} : { 'content-length': body?.length };
  return { ...NAMED, ...(body && { ...JSON_TYPE, ...length }), ...(manner === 'vanish' && { expect: '100-continue' }) };
}

async function answerOf(response: http.IncomingMessage): Promise<Answer> {
  const { statusCode: status, headers } = response as any;
  return { status, reason: headers['egress-reason'], body: await text(response).catch(() => undefined) };
}

export class Caller {
  readonly #pod: Pod;
  readonly #tunnels = new http.Agent({ keepAlive: true });
  readonly #direct = new http.Agent({ keepAlive: true });
  readonly #sessions = new Map<string, http2.ClientHttp2Session>();

  constructor(pod: Pod) {
    this.#pod = pod;
    this.#direct.createConnection = () => pod.socket();
    this.#tunnels.createConnection = ({ host, port }, done: any) =>
      void pod.tunnel(`https://${host}:${port}`).then((socket) => done(null, socket), done);
  }

  /** Rejects if no answer came. The client leaves when `leaving` is aborted. */
  call(plan: Plan, leaving: AbortController): Promise<Answer> {
    return this[plan.way](plan, leaving);
  }

  close(): void {
    for (const holder of [this.#tunnels, this.#direct, ...this.#sessions.values()]) holder.destroy();
  }

  async h1(plan: Plan, leaving: AbortController): Promise<Answer> {
    const options = { method: plan.method, headers: headersOf(plan), agent: this.#tunnels, signal: leaving.signal };
    const request = http.request(plan.origin.replace('https:', 'http:') + plan.path, options).on('error', () => {});
    const [[response]] = await Promise.all([once(request, 'response'), upload(request, plan, () => leaving.abort())]);
    const answer = await answerOf(response);
    if (!request.writableEnded) request.destroy();
    return answer;
  }

  async h2(plan: Plan, leaving: AbortController): Promise<Answer> {
    const session = await this.#session(plan.origin);
    const stream = session.request({ ':method': plan.method, ':path': plan.path, ...headersOf(plan) });
    // Cancelling the stream would first end its body, so a client that vanishes takes its connection along.
    leaving.signal.onabort = () =>
      plan.manner === 'vanish' ? session.destroy() : stream.close(http2.constants.NGHTTP2_CANCEL);
    let headers;
    let body = '';
    stream
      .on('error', () => {})
      .on('response', (fields) => (headers = fields))
      .on('data', (chunk) => (body += chunk));
    stream.on('end', () => stream.writableEnded || stream.close());
    const closed = new Promise((resolve) => stream.once('close', resolve));
    await Promise.all([closed, plan.body && upload(stream, plan, () => leaving.abort())]);
    if (!headers) throw new Error('no answer');
    return { status: headers[':status'], reason: headers['egress-reason'], body: stream.rstCode ? undefined : body };
  }

  async ws({ origin, path }: Plan): Promise<Answer> {
    const tunnel = await this.#pod.tunnel(origin);
    const socket = new WebSocket(origin + path, { headers: NAMED, createConnection: () => tunnel });
    return new Promise<Answer>((resolve, reject) => {
      socket.on('error', reject).on('open', () => socket.send('?'));
      socket.on('unexpected-response', (_, response) => resolve(answerOf(response)));
      let body: string | undefined;
      socket.on('message', (data: Buffer) => ((body = data.toString()), socket.close()));
      socket.on('close', () => resolve({ status: 200, body }));
    }).finally(() => tunnel.destroy());
  }

  async tool({ method, origin, path, body }: Plan, { signal }: AbortController): Promise<Answer> {
    const options = { method: 'POST', headers: { ...JSON_TYPE, ...this.#pod.proof }, agent: this.#direct, signal };
    const input = { url: origin + path, method, body, headers: body && JSON_TYPE, credential_name: 'tracker' };
    const request = http.request(`http://${this.#pod.gateway.proxy}/v1/requests`, options).on('error', () => {});
    const answer = await answerOf((await once(request.end(JSON.stringify(input)), 'response'))[0]);
    if (answer.reason) return answer;
    const { status, body: result } = JSON.parse(answer.body as string);
    return { status, body: result };
  }

  async #session(origin: string): Promise<http2.ClientHttp2Session> {
    const known = this.#sessions.get(origin);
    if (known && !known.closed && !known.destroyed) return known;
    const socket = await this.#pod.tunnel(origin, 'h2');
    const session = http2.connect(origin, { createConnection: () => socket }).on('error', () => {});
    this.#sessions.set(origin, session);
    return session;
  }
}
