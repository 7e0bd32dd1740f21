import {
  type IncomingHttpHeaders,
  performServerHandshake,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from 'node:http2';
import type { Duplex } from 'node:stream';
import { Refusal } from '../../api/refusal.ts';
import { type RawRequest, withoutBlanks } from '../../policy/action.ts';
import { MAX_HEAD_BYTES, MAX_HEADERS, oversizedHead } from '../../policy/canonical.ts';
import { CALL_BYTES } from '../budget.ts';
import type { Exchange } from '../exchange.ts';
import type { TurnAway } from '../turn-away.ts';
import { type Connection, FAREWELL_MS, type Tunnel } from './connections.ts';
import { Http2Reply } from './http2-reply.ts';
import { SendAway } from './send-away.ts';
import { tunnelDefect } from './target.ts';

export const MAX_STREAMS = 1000;
/** What an upload may have in flight: for each stream, and for the connection. */
const STREAM_WINDOW = 64 * 1024;
const SESSION_WINDOW = 4 * 1024 * 1024;
/** Megabytes. Past it node:http2 refuses new streams, and it goes on counting what cancelled ones had queued. */
const SESSION_MEMORY = 4096;
/** Above any head that is taken from an upstream. Past it node:http2 would reset a call that is on record as answered. */
const ANSWER_HEAD_ROOM = 1024 * 1024;

const NOT_HTTP2 = new Refusal('malformed-request', 'The connection is not valid HTTP/2.');
const UNREAD_HEAD = new Refusal('malformed-request', "A request's head was far too large, or was never finished.");

function ignore(): void {}

function requestOf(
  tunnel: Tunnel,
  stream: ServerHttp2Stream,
  fields: IncomingHttpHeaders,
  raw: readonly string[],
): RawRequest {
  const headers: string[] = [];
  for (let at = 0; at < raw.length; at += 2) {
    const name = raw[at] as string;
    if (name === ':authority') headers.push('host', raw[at + 1] as string);
    else if (!name.startsWith(':')) headers.push(name, withoutBlanks(raw[at + 1] as string));
  }
  const declared = fields['content-length'];
  return {
    method: fields[':method'] ?? '',
    scheme: tunnel.scheme,
    authority: tunnel.authority,
    target: fields[':path'] ?? '',
    headers,
    bodyLength: stream.endAfterHeaders ? 0 : declared === undefined ? undefined : Number(declared),
    websocket: false,
  };
}

/**
 * node:http2 resets a stream whose head is past its own limits, and tells nobody. It shows only if the client leaves
 * with that as the last stream that was begun. A gap in the numbers proves nothing, since clients skip some.
 */
function onUnreadHead(session: ServerHttp2Session, socket: Duplex, listener: () => void): void {
  let known = 0;
  const look = (): void => {
    // Once it is closed, it turns sound streams away too.
    const begun = session.closed ? 0 : (session.state.lastProcStreamID ?? 0);
    // A stream is announced a tick after it is read.
    process.nextTick(() => {
      if (begun <= known) return;
      known = begun;
      listener();
    });
  };
  session.on('stream', ({ id }) => (known = id as number)).on('goaway', look);
  socket.prependListener('close', look);
}

/** Serves HTTP/2 inside a tunnel. */
export function serveHttp2(
  socket: Duplex,
  connection: Connection,
  tunnel: Tunnel,
  { handle, turnAway }: { handle: (exchange: Exchange) => void; turnAway: TurnAway },
): void {
  const session = performServerHandshake(socket, {
    maxSessionMemory: SESSION_MEMORY,
    maxSendHeaderBlockLength: ANSWER_HEAD_ROOM,
    // Both limits on a head are above our own, so that the agent is told why, and the call is recorded.
    maxHeaderListPairs: 2 * MAX_HEADERS,
    // Otherwise a header whose value has a blank at either end is left out unseen, and the call goes on without it.
    strictFieldWhitespaceValidation: false,
    settings: {
      maxConcurrentStreams: MAX_STREAMS,
      initialWindowSize: STREAM_WINDOW,
      maxHeaderListSize: 2 * MAX_HEAD_BYTES,
    },
  });
  onUnreadHead(session, socket, () => turnAway({ address: connection.address }, UNREAD_HEAD, false));
  const sendAway = new SendAway(session, connection);
  connection.sendAway = sendAway.now;
  session.on('error', ({ code }: NodeJS.ErrnoException) => {
    if (code === 'ERR_HTTP2_ERROR') turnAway({ address: connection.address }, NOT_HTTP2, false);
    socket.destroy();
  });
  session.setLocalWindowSize(SESSION_WINDOW);
  socket.once('end', () => socket.destroy());
  session.on('stream', (stream: ServerHttp2Stream, fields: IncomingHttpHeaders, _flags: number, raw: string[]) => {
    stream.on('error', ignore);
    const request = requestOf(tunnel, stream, fields, raw);
    // A stream can outlive its call, holding an upload or an answer that the client will not take.
    const bytes = CALL_BYTES + (request.bodyLength === 0 ? 0 : STREAM_WINDOW);
    const full = connection.account.take(bytes);
    if (full) setTimeout(() => stream.destroy(), FAREWELL_MS).unref();
    connection.streams++;
    stream.once('close', () => {
      connection.streams--;
      if (!full) connection.account.give(bytes);
    });
    const reply = new Http2Reply(connection, stream, request);
    const openBody = (): ServerHttp2Stream => {
      if (fields.expect?.toLowerCase() === '100-continue' && !stream.headersSent) reply.interim(100, []);
      return stream;
    };
    const defect = full ?? oversizedHead(request.target, request.headers) ?? tunnelDefect(tunnel);
    const start = (): void => {
      handle({ door: 'proxy', caller: tunnel.caller, request, defect, openBody, reply });
      if (stream.closed || stream.destroyed) reply.interrupt();
    };
    if (connection.closing) sendAway.hold(start);
    else start();
  });
}
