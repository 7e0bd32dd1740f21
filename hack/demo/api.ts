import { once } from 'node:events';
import { createServer, type Server } from 'node:https';
import { createAuthority, issueServerCertificate } from '../../src/pki/issue.ts';

/** As examples/tracker.yaml has them. */
export const API_HOST = 'api.example.test';
export const API_PORT = 8443;
const ROLES = new Map([
  ['Bearer example-only', 'reader'],
  ['Bearer example-only-admin', 'administrator'],
]);

export interface ExampleApi {
  readonly server: Server;
  readonly ca: string;
  /** How many requests have reached it. */
  readonly seen: () => number;
}

/** A small issue tracker that does whatever a caller with a valid token asks. */
export async function startApi(): Promise<ExampleApi> {
  const authority = await createAuthority();
  let seen = 0;
  const server = createServer(
    await issueServerCertificate(authority, [API_HOST]),
    ({ method, url, headers }, response) => {
      seen++;
      const role = ROLES.get(headers.authorization ?? '');
      if (url === '/v2/issues/moved')
        return void response.writeHead(307, { location: 'https://elsewhere.test/' }).end();
      response.writeHead(role ? 200 : 401, { 'content-type': 'application/json' });
      response.end(`${JSON.stringify(role ? { did: `${method} ${url}`, as: role } : { error: 'no valid token' })}\n`);
    },
  );
  await once(server.listen(API_PORT, '127.0.0.1'), 'listening');
  return { server, ca: authority.cert, seen: () => seen };
}
