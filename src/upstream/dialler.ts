import { once } from 'node:events';
import { connect, type Socket } from 'node:net';

/** Opens a TCP connection. `address` is a vetted one, or a name only for a dialler that leaves resolving to a proxy. */
export type Dialler = (address: string, port: number, host: string, signal: AbortSignal) => Promise<Socket>;

/** Keeps a silent stream alive through NAT gateways, which forget a flow after a few minutes. */
const KEEP_ALIVE_PROBE_MS = 60_000;

export const dialDirectly: Dialler = async (address, port, _host, signal) => {
  const socket = connect({
    host: address,
    port,
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: KEEP_ALIVE_PROBE_MS,
  });
  try {
    await once(socket, 'connect', { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
};

export function hostAndPort(host: string, port: number): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}
