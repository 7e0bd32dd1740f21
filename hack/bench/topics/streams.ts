// Memory and delay of long transfers, with a credential and so with the response guard on.
import { once } from 'node:events';
import { createServer } from 'node:https';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { issueServerCertificate } from '../../../src/pki/issue.ts';
import { openRequest } from '../../../test/support/client.ts';
import { startGateway } from '../../../test/support/gateway.ts';
import { bearer, permission } from '../../../test/support/manifests.ts';
import { upstreamAuthority } from '../../../test/support/upstream.ts';
import { type Figure, median } from '../figure.ts';
import { memoryMiB } from '../peers/processes.ts';

const MIB = Buffer.alloc(2 ** 20, 'stream ');
const TRANSFER_MIB = 2048;
const STREAMS = 2000;

function source(mebibytes: number): Readable {
  return Readable.from(
    Array.from({ length: mebibytes }, () => MIB),
    { objectMode: false },
  );
}

/** Stops for a tenth of a second every 32 MiB, which is long enough for every buffer on the way to fill. */
async function readSlowly(stream: Readable): Promise<number> {
  let size = 0;
  for await (const chunk of stream) if ((size += chunk.length) % 2 ** 25 < chunk.length) await sleep(100);
  return size / MIB.length;
}

export async function run(): Promise<Figure[]> {
  let handle: (request: IncomingMessage, response: ServerResponse) => unknown;
  const server = createServer(
    await issueServerCertificate(upstreamAuthority, ['api.test']),
    (...both) => void handle(...both),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `https://api.test:${(server.address() as AddressInfo).port}`;
  const rules = [{ name: 'all', methods: ['*'], paths: ['/**'], body: { contentTypes: ['*'], maxBytes: 2 ** 32 } }];
  const manifests = [
    ...bearer('key', 'Zk3mQ9vR7xT2wL5nB8cY', [origin]),
    permission('all', { credential: 'key', autoAttach: true, origins: [origin], rules }),
  ];
  const gateway = await startGateway({ manifests });
  gateway.dns.set('api.test', ['127.0.0.1'], 30);
  const resident = (): number => memoryMiB(gateway.process.pid, 'VmRSS');

  async function growth(transfer: (mebibytes: number) => Promise<number>): Promise<number> {
    await transfer(1);
    const before = resident();
    let peak = before;
    const sampler = setInterval(() => (peak = Math.max(peak, resident())), 20);
    if ((await transfer(TRANSFER_MIB)) !== TRANSFER_MIB) throw new Error('A transfer was cut.');
    clearInterval(sampler);
    return peak - before;
  }
  const idle = resident();
  const down = await growth(async (mebibytes) => {
    handle = (_, response) => source(mebibytes).pipe(response);
    return readSlowly(await openRequest(gateway, origin));
  });
  const shift = resident() - idle;
  const up = await growth(async (mebibytes) => {
    handle = async (request, response) => response.setHeader('x-size', await readSlowly(request)).end();
    return Number(
      (await openRequest(gateway, origin, { method: 'PUT', body: source(mebibytes) })).resume().headers['x-size'],
    );
  });

  const open: ServerResponse[] = [];
  handle = (_, response) =>
    open.push(response.writeHead(200, { 'content-type': 'text/event-stream' })) && response.flushHeaders();
  const reader = await openRequest(gateway, origin);
  const delays: number[] = [];
  for (let sent = 0; sent < 500; sent++) {
    await sleep(2);
    const began = performance.now();
    open[0]?.write('data: {"text":"word"}\n\n');
    await once(reader, 'data');
    delays.push(performance.now() - began);
  }

  const beforeStreams = resident();
  const readers = [reader];
  while (readers.length < STREAMS) {
    readers.push(
      ...(await Promise.all(
        Array.from({ length: Math.min(50, STREAMS - readers.length) }, () => openRequest(gateway, origin)),
      )),
    );
  }
  for (const response of open) response.write('data: all\n\n');
  await Promise.all(readers.map((each) => once(each, 'data')));
  const perStream = ((resident() - beforeStreams) * 1024) / STREAMS;
  const held = readers.filter(({ statusCode }) => statusCode === 200).length;
  for (const each of readers) each.destroy();
  await gateway.stop();
  server.close().closeAllConnections();
  return [
    { name: 'Memory added by 2 GiB to a slow client', value: down, unit: 'MiB', atMost: 64 },
    { name: 'Memory added by 2 GiB to a slow upstream, after that', value: up + shift, unit: 'MiB', atMost: 64 },
    {
      name: 'From the upstream writing an event to the client reading it, median',
      value: median(delays),
      unit: 'ms',
      atMost: 1,
    },
    { name: 'Open streams that each got their event', value: held, unit: 'streams', atLeast: STREAMS },
    { name: 'Memory for each of them', value: perStream, unit: 'KiB' },
  ];
}
