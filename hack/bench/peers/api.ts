// node api.ts DIR PORT TOKEN: takes uploads, and answers /v1/generate with a stream of small events.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';

const [dir, port, token] = process.argv.slice(2);
const EVENTS = 100;
const EVENT = `data: ${JSON.stringify({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'word ' } })}\n\n`;

const options = {
  cert: readFileSync(`${dir}/site.crt`),
  key: readFileSync(`${dir}/site.key`),
  ciphers: 'TLS_AES_128_GCM_SHA256',
  keepAliveTimeout: 60_000,
};
createServer(options, (request, response) => {
  request.resume().on('end', async () => {
    if (request.headers.authorization !== `Bearer ${token}`) return void response.writeHead(401).end();
    if (request.url !== '/v1/generate') return void response.end('stored');
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (let sent = 0; sent < EVENTS; sent++) {
      response.write(EVENT);
      await sleep(2);
    }
    response.end();
  });
}).listen(Number(port), '127.0.0.1');
