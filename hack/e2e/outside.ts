// The stand-in for the internet, in a network namespace of its own. test/e2e/README.md says what it must answer.
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';

const pem = readFileSync(process.argv[2]);
const seen: object[] = [];

async function answer(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
  const { method, url = '', headers } = request;
  if (url === '/seen') return void response.end(JSON.stringify(seen));
  const body = await text(request);
  seen.push({ method, url, host: headers.host, authorization: headers.authorization, body });
  if (url !== '/bearer') return void response.end('outside');
  // Like httpbin.org, this gives the token back.
  const token = /^Bearer (.+)$/.exec(headers.authorization ?? '')?.[1];
  response.writeHead(token ? 200 : 401, { 'content-type': 'application/json' });
  response.end(`${JSON.stringify({ authenticated: token !== undefined, token }, null, 2)}\n`);
}

const listener: http.RequestListener = (request, response) => answer(request, response).catch(() => response.destroy());
http.createServer(listener).listen(80);
https.createServer({ key: pem, cert: pem }, listener).listen(443);
