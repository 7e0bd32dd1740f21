import type { Socket } from 'node:net';
import { Client, type Dispatcher } from 'undici';
import { mendHttp1 } from './mends.ts';

/** A connection, and how many requests have started on it. */
export interface Link {
  readonly socket: Socket & { readonly alpnProtocol?: unknown };
  requests: number;
}

export interface Passenger extends Dispatcher.DispatchHandler {
  carrier?: Carrier;
}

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
            done(null, socket);
            mendHttp1(socket);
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
