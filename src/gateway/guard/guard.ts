import type { Duplex } from 'node:stream';
import { Refusal } from '../../api/refusal.ts';
import { quoteAll } from '../../api/text.ts';
import type { Secrets } from '../../credentials/secrets.ts';
import { type HeaderList, headerValue, isGrpc } from '../../policy/action.ts';
import { type Coding, isCoding } from '../../policy/body/coding.ts';
import type { Rule } from '../../policy/model.ts';
import type { ResponseSink } from '../../upstream/response-sink.ts';
import { type BodyFilter, type BodySink, type Stop, unsafe } from './body-filter.ts';
import { CompressedBody } from './compressed-body.ts';
import { Footprint, type Memory } from './footprint.ts';
import { judgeResponseType, responseTooLarge } from './limits.ts';
import { declaredLength, grpcMessages, PlainBody } from './plain-body.ts';
import { filterSocket, maskFrames } from './websocket.ts';

export interface Guarded {
  /** Undefined without a credential. */
  readonly secrets: Secrets | undefined;
  readonly rule: Rule;
  readonly method: string;
  /** The pod's share of the gateway's memory. */
  readonly account: Memory;
}

export interface GuardedSink extends ResponseSink {
  /** To be called when the call has ended, however it did: frees what is held for it. */
  release?(): void;
}

/** S3 can hand an upload's `aws-chunked` back on an object that it stores plain. */
const PLAIN_CODINGS: ReadonlySet<string> = new Set(['', 'identity', 'aws-chunked']);

function valuesOf(headers: HeaderList, name: string): string[] {
  return headers.filter((_, at) => at % 2 === 1 && headers[at - 1] === name);
}

function codingOf(headers: HeaderList): Coding | undefined | Refusal {
  let codings: string[] | undefined;
  for (let at = 0; at < headers.length; at += 2) {
    const name = headers[at];
    if (name !== 'content-encoding' && name !== 'grpc-encoding' && name !== 'connect-content-encoding') continue;
    const listed = (headers[at + 1] as string).split(',').map((coding) => coding.trim());
    for (const coding of listed.filter((one) => !PLAIN_CODINGS.has(one.toLowerCase()))) {
      if (name !== 'content-encoding') return unsafe('compresses each message, which could hide the secret');
      (codings ??= []).push(coding);
    }
  }
  if (!codings) return undefined;
  const coding = codings.join().toLowerCase();
  return isCoding(coding) ? coding : unsafe(`is encoded as ${quoteAll(codings)}, which could hide the secret`);
}

/**
 * undici reads a status text as UTF-8, and keeps only the last piece of one that came in several, so it can hold most
 * of a secret without holding all of it. The empty text stands for the status's usual one.
 */
function maskStatusText(text: string, secrets: Secrets): string {
  if (text === 'OK') return text;
  const masked = secrets.maskText(text);
  return /[^\t\x20-\x7e]/.test(text) || secrets.continuedBy(Buffer.from(masked)) ? '' : masked;
}

class Guard implements GuardedSink {
  readonly #sink: ResponseSink;
  readonly #guarded: Guarded;
  readonly #onStop: Stop;
  readonly #footprint: Footprint;
  #body: BodySink;
  #filter: BodyFilter | undefined;
  /** What is wrong with the body, should there turn out to be one. */
  #objection: Refusal | undefined;
  #bytes = 0;
  #stopped = false;
  #blocked = false;
  #onDrain = (): void => {};

  constructor(sink: ResponseSink, guarded: Guarded, stop: Stop) {
    this.#sink = this.#body = sink;
    this.#guarded = guarded;
    this.#onStop = stop;
    this.#footprint = new Footprint(guarded.account);
  }

  interim(status: number, headers: HeaderList): void {
    if (!this.#stopped) this.#sink.interim(status, this.#clean(headers));
  }

  start(status: number, statusText: string, given: HeaderList): void {
    const { secrets, rule, method } = this.#guarded;
    const { maxBytes = Infinity, contentTypes } = rule.spec.response ?? {};
    // Refusals quote these, so they are masked first.
    const headers = this.#clean(given);
    const length = Number(headerValue(headers, 'content-length'));
    const coding = secrets && codingOf(headers);
    if (length > maxBytes) this.#objection = responseTooLarge(maxBytes);
    else if (coding instanceof Refusal) this.#objection = coding;
    else if (contentTypes) this.#objection = judgeResponseType(contentTypes, valuesOf(headers, 'content-type'));
    if (this.#objection && method !== 'HEAD' && status !== 204 && status !== 304 && length !== 0) {
      // An answer that declares nothing of a body may well have none.
      const declared = length > 0 || coding !== undefined || headerValue(headers, 'content-type') !== undefined;
      if (declared) return this.#stop(this.#objection);
    }
    if (secrets && !(coding instanceof Refusal)) {
      this.#filter = coding ? this.#compressed(secrets, coding, length || 0) : this.#plain(secrets, headers, length);
      this.#body = this.#filter;
    }
    this.#sink.start(status, secrets ? maskStatusText(statusText, secrets) : statusText, headers);
  }

  write(chunk: Buffer): boolean {
    if (chunk.length === 0) return true;
    return this.#admit(chunk) && this.#body.write(chunk) && !this.#blocked;
  }

  onDrain(listener: () => void): void {
    this.#onDrain = listener;
    this.#sink.onDrain(() => {
      this.#blocked = false;
      listener();
    });
  }

  end(trailers: HeaderList): void {
    if (!this.#stopped) this.#body.end(this.#clean(trailers));
  }

  upgrade(headers: HeaderList, upstream: Duplex): void {
    const mask = this.#guarded.secrets && maskFrames(this.#guarded.secrets, this.#footprint);
    const filtered = filterSocket(upstream, (chunk) => {
      if (!this.#admit(chunk)) return undefined;
      const passed = mask ? mask(chunk) : chunk;
      if (!(passed instanceof Refusal)) return passed;
      this.#stop(passed);
      return undefined;
    });
    this.#sink.upgrade(this.#clean(headers), filtered);
  }

  release(): void {
    this.#stopped = true;
    this.#filter?.discard();
    this.#footprint.release();
  }

  #plain(secrets: Secrets, headers: HeaderList, length: number): BodyFilter {
    if (length >= 0) return new PlainBody(secrets, this.#sink, declaredLength(length));
    const grpc = isGrpc(headerValue(headers, 'content-type'));
    return new PlainBody(secrets, this.#sink, grpc ? grpcMessages() : undefined);
  }

  /** It writes later than it is written to, so the agent's request for a pause is remembered here. */
  #compressed(secrets: Secrets, coding: Coding, length: number): BodyFilter {
    this.onDrain(this.#onDrain);
    return new CompressedBody({
      coding,
      length,
      secrets,
      footprint: this.#footprint,
      sink: {
        write: (chunk) => !(this.#blocked = !this.#sink.write(chunk)),
        end: (trailers) => this.#sink.end(trailers),
      },
      stop: (refusal) => this.#stop(refusal),
      resume: () => {
        if (!this.#blocked) this.#onDrain();
      },
    });
  }

  #admit(chunk: Buffer): boolean {
    const maxBytes = this.#guarded.rule.spec.response?.maxBytes ?? Infinity;
    this.#bytes += chunk.length;
    if (this.#objection) this.#stop(this.#objection);
    else if (this.#bytes > maxBytes) this.#stop(responseTooLarge(maxBytes));
    return !this.#stopped;
  }

  #clean(headers: HeaderList): HeaderList {
    const { secrets, rule } = this.#guarded;
    if (!secrets || headers.length === 0) return headers;
    const cleaned: string[] = [];
    for (let at = 0; at < headers.length; at += 2) {
      const name = headers[at] as string;
      // A session cookie would be a credential of the agent's own.
      const cookie = (name === 'set-cookie' || name === 'set-cookie2') && !rule.spec.cookies;
      if (!cookie && !secrets.isInName(name)) cleaned.push(name, secrets.maskText(headers[at + 1] as string));
    }
    return cleaned;
  }

  #stop(refusal: Refusal): void {
    if (this.#stopped) return;
    this.release();
    this.#onStop(refusal);
  }
}

/**
 * Keeps secrets and cookies out of a credentialed call's answer, and holds any answer to its rule's limits. `stop` is
 * called at most once, and nothing reaches `sink` afterwards. Writes and the end may reach `sink` later than they came.
 */
export function guardResponse(sink: ResponseSink, guarded: Guarded, stop: Stop): GuardedSink {
  return guarded.secrets || guarded.rule.spec.response ? new Guard(sink, guarded, stop) : sink;
}
