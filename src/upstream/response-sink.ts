import type { Duplex } from 'node:stream';
import type { HeaderList } from '../policy/action.ts';

/** Where an upstream's answer goes. Header names are lower-cased, and hop-by-hop headers are already gone. */
export interface ResponseSink {
  interim(status: number, headers: HeaderList): void;
  start(status: number, statusText: string, headers: HeaderList): void;
  /** False asks the writer to pause until the `onDrain` listener is called. */
  write(chunk: Buffer): boolean;
  /** Replaces the listener. */
  onDrain(listener: () => void): void;
  end(trailers: HeaderList): void;
  /** Instead of `start`: the upstream agreed to a WebSocket, and `upstream` carries its frames both ways. */
  upgrade(headers: HeaderList, upstream: Duplex): void;
}
