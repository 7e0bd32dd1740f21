// A real gateway whose log the test can open, and a load whose every call can be told apart.
import { join } from 'node:path';
import { Client } from 'undici';
import { tunnel } from '../support/client.ts';
import { type Gateway, type GatewayOptions, startGateway } from '../support/gateway.ts';
import { bearer, permission } from '../support/manifests.ts';
import { entriesIn, recipient } from './logs.ts';

export const SECRET = 'tok-4f1d9c7e2b6a';
export const NAMED = { 'egress-credential': 'tracker' };

/** Reads and small writes under /ok, with a credential. */
export function trackerPolicy(origin: string) {
  const rules = [
    { name: 'read', methods: ['GET'], paths: ['/ok/**'], query: { allow: ['q'] } },
    {
      name: 'write',
      methods: ['POST'],
      paths: ['/ok/**'],
      body: { contentTypes: ['application/json'] },
      evidence: ['/amount'],
    },
  ];
  return [
    ...bearer('tracker', SECRET, [origin]),
    permission('issues', { credential: 'tracker', origins: [origin], rules }),
  ];
}

export function startSealed({ args = [], ...options }: GatewayOptions) {
  return startGateway({ ...options, args: ['--audit-recipient', recipient, ...args] });
}

export const folderOf = ({ stateDir }: { stateDir: string }) => join(stateDir, 'audit');
export const sealedIn = (gateway: { stateDir: string }) => entriesIn(folderOf(gateway));

export async function metric(gateway: Gateway, name: string): Promise<number> {
  const line = (await gateway.metrics()).split('\n').find((text) => text.startsWith(`${name} `));
  return Number(line?.slice(name.length));
}

/** One kept-alive connection through the gateway. It does not reconnect. */
export async function keptAlive(gateway: Gateway, origin: string) {
  const sockets = [await tunnel(gateway, origin)];
  const client = new Client(origin, {
    connect: (_, done) =>
      setImmediate(done, sockets.length > 0 ? null : new Error('the connection is gone'), sockets.pop()),
  });
  return {
    send: async (method: string, path: string) => {
      const upload =
        method === 'POST' ? { body: '{"amount":1}', headers: { ...NAMED, 'content-type': 'application/json' } } : {};
      const { statusCode, body } = await client.request({ method, path, headers: NAMED, idempotent: false, ...upload });
      await body.dump();
      return statusCode;
    },
    close: () => client.destroy(),
  };
}
