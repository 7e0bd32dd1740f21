import { subscribe } from 'node:diagnostics_channel';
import type { ClientHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import { Client, type Dispatcher } from 'undici';

/** A connection, and how many requests have started on it. */
export interface Link {
  readonly socket: Socket & { readonly alpnProtocol?: unknown };
  requests: number;
}

export interface Passenger extends Dispatcher.DispatchHandler {
  carrier?: Carrier;
}

/** undici takes a reset for the end of a body that has no length. It is a break, and must reach the agent as one. */
function keepResetsFatal(error: NodeJS.ErrnoException): void {
  if (error.code === 'ECONNRESET') error.code = 'EPIPE';
}

// Two ways in which a cut HTTP/2 answer would end cleanly. undici does not show its streams, but Node announces them.
subscribe('http2.client.stream.created', (message) => {
  const { stream } = message as { stream: ClientHttp2Stream };
  // undici stops listening for data when trailers arrive. This comes first, and hands over what is still buffered.
  stream.on('trailers', () => {
    while (stream.read() !== null);
  });
  // node:http2 cannot clear the idle timer of a stream that is destroyed, and that would hold the call until it fires.
  const destroy = stream.destroy.bind(stream);
  stream.destroy = (error): ClientHttp2Stream => {
    stream.setTimeout(0);
    return destroy(error);
  };
  // node:http2 also ends a stream that was reset with CANCEL or NO_ERROR. A true end comes before the stream closes.
  const push = stream.push.bind(stream);
  let whole = false;
  stream.push = (chunk: Buffer | null): boolean => {
    if (chunk !== null || (whole ||= !stream.closed)) return push(chunk);
    process.nextTick(() => stream.destroy());
    return false;
  };
});

/** A member of a pool that lets each request know the connection it travels on, which undici does not tell. */
export class Carrier extends Client {
  link: Link | undefined;

  constructor(origin: string, options: Client.Options, establish: () => Promise<Socket>) {
    super(origin, {
      ...options,
      connect: (_, done) => {
        establish().then(
          (socket) => {
            this.link = { socket, requests: 0 };
            done(null, socket.on('error', keepResetsFatal));
          },
          (error: Error) => done(error, null),
        );
      },
    });
  }

  override dispatch(options: Dispatcher.DispatchOptions, handler: Passenger): boolean {
    handler.carrier = this;
    return super.dispatch(options, handler);
  }
}
