import { createServer, IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { Refusal } from '../../api/refusal.ts';
import type { RawRequest } from '../../policy/action.ts';
import { HEAD_TOO_LARGE, MAX_HEAD_BYTES } from '../../policy/canonical.ts';
import { parseOrigin } from '../../policy/origin.ts';
import type { Caller } from '../../policy/source.ts';
import type { OwnListeners } from '../../upstream/own-listeners.ts';
import type { Exchange } from '../exchange.ts';
import { type Connection, Connections, FAREWELL_MS, HEAD_LIMIT_MS, type Tunnel } from './connections.ts';
import { Http1Reply, responseOn, sendRefusal } from './http1-reply.ts';
import { serveHttp2 } from './http2.ts';
import { wireRefusal } from './refusal-forms.ts';
import { callerOf, requestOf, tunnelDefect, wantsWebSocket } from './target.ts';
import { type TunnelOptions, Tunnels } from './tunnels.ts';

/** A request for the gateway itself. `authority` is where the client believes that it is, unless only Host says so. */
export interface LocalRequest {
  readonly caller: Caller;
  readonly authority: string | undefined;
  readonly target: string;
  readonly message: IncomingMessage;
  readonly response: ServerResponse;
}

export interface DoorOptions extends TunnelOptions {
  readonly own: OwnListeners;
  readonly handle: (exchange: Exchange) => void;
  readonly handleLocal: (request: LocalRequest) => void;
}

function ignore(): void {}

function parseRefusal({ code }: NodeJS.ErrnoException): Refusal | undefined {
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') return new Refusal('client-timeout', "The request's head did not arrive.");
  if (code === 'HPE_HEADER_OVERFLOW') return HEAD_TOO_LARGE;
  const unparsed = code?.startsWith('HPE_') && code !== 'HPE_INVALID_EOF_STATE';
  return unparsed ? new Refusal('malformed-request', `The request is not valid HTTP (${code}).`) : undefined;
}

/** The proxy port. It turns CONNECT, absolute-form and tunnelled requests into exchanges, and judges nothing. */
export class ProxyDoor {
  readonly server: Server;
  readonly connections: Connections;
  readonly #options: DoorOptions;

  constructor(options: DoorOptions) {
    this.#options = options;
    this.connections = new Connections(options.budget);
    const tunnels = new Tunnels(options, (socket, connection, protocol) => {
      this.connections.alias(socket, connection);
      if (protocol === 'h2') serveHttp2(socket, connection, connection.tunnel as Tunnel, options);
      else this.server.emit('connection', socket.resume());
    });
    const server = createServer({
      maxHeaderSize: MAX_HEAD_BYTES,
      headersTimeout: HEAD_LIMIT_MS,
      connectionsCheckingInterval: HEAD_LIMIT_MS / 12,
      // Uploads and idle connections are limited by silence alone, in Connections.
      requestTimeout: 0,
      keepAliveTimeout: 0,
      requireHostHeader: false,
      optimizeEmptyRequests: true,
      insecureHTTPParser: false,
      keepAlive: true,
      keepAliveInitialDelay: HEAD_LIMIT_MS,
      shouldUpgradeCallback: wantsWebSocket,
    });
    // Past a count, node:http would drop headers unseen.
    server.maxHeadersCount = 0;
    const takeOver = (socket: Socket, head: Buffer): Connection | undefined => {
      const connection = this.connections.of(socket);
      socket.on('error', ignore);
      // An earlier answer is still being written, and nothing can be put behind it.
      if (!connection || connection.replies.size > 0 || socket.writableLength > 0) return void socket.destroy();
      if (head.length > 0) socket.unshift(head);
      return connection;
    };
    this.server = server
      .on('connection', (socket: Socket) => this.#admit(socket))
      .on('request', (message, response) => this.#request(message, response, false, false))
      .on('checkExpectation', (message, response) => this.#request(message, response, false, false))
      .on('checkContinue', (message, response) => this.#request(message, response, true, false))
      .on('clientError', (error, socket) => this.#unreadable(error, socket as Socket))
      .on('upgrade', (message, socket: Socket, head) => {
        if (takeOver(socket, head)) this.#request(message, responseOn(socket, message, false), false, true);
      })
      .on('connect', (message, socket: Socket, head) => {
        const connection = takeOver(socket, head);
        if (connection) tunnels.open(message, socket, connection).catch(() => socket.destroy());
      });
  }

  #admit(socket: Socket): void {
    if (this.connections.of(socket)) return;
    const address = socket.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, '');
    if (address === undefined) return void socket.destroy();
    const refusal = this.connections.admit(socket, address);
    if (refusal) this.#farewell(socket, address, refusal);
  }

  #request(message: IncomingMessage, response: ServerResponse, expectsContinue: boolean, websocket: boolean): void {
    const connection = this.connections.of(message.socket);
    if (!connection) return;
    const { tunnel } = connection;
    const caller = tunnel?.caller ?? callerOf(connection.address, message);
    const request = requestOf(message, tunnel, websocket);
    const openBody = (): IncomingMessage => {
      if (expectsContinue && !response.headersSent) response.writeContinue();
      return message;
    };
    if (request.scheme !== 'https' && this.#isLocal(request)) {
      const open = { slot: -1, interrupt: () => response.destroy() };
      connection.replies.add(open);
      response.once('close', () => connection.replies.delete(open));
      if (connection.closing) response.shouldKeepAlive = false;
      const authority = request.authority || undefined;
      return this.#options.handleLocal({ caller, authority, target: request.target, message: openBody(), response });
    }
    const reply = new Http1Reply(connection, response, request);
    const defect = tunnel && tunnelDefect(tunnel, request);
    this.#options.handle({ door: 'proxy', caller, request, defect, openBody, reply });
  }

  #isLocal({ scheme, authority, target }: RawRequest): boolean {
    if (scheme === '') return target.startsWith('/');
    const origin = parseOrigin(scheme, authority);
    return origin !== undefined && this.#options.own.isProxy(origin);
  }

  #unreadable(error: NodeJS.ErrnoException, socket: Socket): void {
    const connection = this.connections.of(socket);
    const refusal = parseRefusal(error);
    // Browsers open connections that they may never use.
    const unused = refusal?.reason === 'client-timeout' && socket.bytesRead === 0;
    if (!refusal || unused) return void socket.destroy();
    if (!connection || connection.broken) return;
    connection.closing = connection.broken = true;
    const broken = connection.replies.all().find((reply) => reply instanceof Http1Reply && reply.receiving);
    if (broken) broken.interrupt(refusal);
    else if (connection.replies.size > 0 || socket.writableLength > 0)
      this.#options.turnAway({ address: connection.address }, refusal, false);
    else this.#farewell(socket, connection.address, refusal);
  }

  #farewell(socket: Socket, address: string, refusal: Refusal): void {
    const document = this.#options.turnAway({ address }, refusal, true);
    setTimeout(() => socket.destroy(), FAREWELL_MS).unref();
    // A finished answer holds its socket until the next turn.
    setImmediate(() => {
      if (!socket.writable || socket.writableLength > 0) return;
      sendRefusal(responseOn(socket, new IncomingMessage(socket), false), wireRefusal(document));
    });
  }
}
