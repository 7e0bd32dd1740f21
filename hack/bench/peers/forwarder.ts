// node forwarder.ts DIR PORT TOKEN: the least that node:http and undici need to intercept and add a header. It has
// a buffered access log like the other peers, but no policy or guard, and so marks the limit of what the gateway can reach.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createSecureContext, TLSSocket } from 'node:tls';
import { pino } from 'pino';
import { Agent } from 'undici';

const [dir, port, token] = process.argv.slice(2);
const secureContext = createSecureContext({
  cert: readFileSync(`${dir}/site.crt`),
  key: readFileSync(`${dir}/site.key`),
});
const log = pino({ base: null }, pino.destination({ sync: false, minLength: 8192 }));
const agent = new Agent({
  connect: { secureContext: createSecureContext({ ca: readFileSync(`${dir}/ca.crt`) }), family: 4 },
});

const server = createServer({ keepAliveTimeout: 0, optimizeEmptyRequests: true }, (request, response) => {
  const { connection: _, ...headers } = request.headers;
  headers.authorization = `Bearer ${token}`;
  const body = headers['content-length'] ? request : null;
  agent.dispatch(
    {
      origin: `https://${headers.host}`,
      path: request.url as string,
      method: request.method as string,
      headers,
      body,
      blocking: false,
    },
    {
      onRequestStart() {},
      onResponseStart: (_, status, { connection: _connection, 'keep-alive': _keepAlive, ...fields }) =>
        void response.writeHead(status, fields),
      onResponseData(controller, chunk) {
        if (response.write(chunk)) return;
        controller.pause();
        response.once('drain', () => controller.resume());
      },
      onResponseEnd() {
        response.end();
        log.info({ method: request.method, host: headers.host, path: request.url, status: response.statusCode });
      },
      onResponseError: () => void response.destroy(),
    },
  );
});
server.on('connect', (_, socket) => {
  socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
  server.emit('connection', new TLSSocket(socket, { isServer: true, secureContext }));
});
server.listen({ port: Number(port), host: '127.0.0.1', backlog: 4096 });
