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

// undici stops listening for data when trailers arrive, so a paused HTTP/2 answer would end cleanly without what was
// still buffered. This listener comes first, and hands that over. The flow-control window bounds it.
subscribe('http2.client.stream.created', (message) => {
  const { stream } = message as { stream: ClientHttp2Stream };
  stream.on('trailers', () => {
    while (stream.read() !== null);
  });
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
