import { createSecureContext, connect as connectTls } from 'node:tls';
import { Client, type Dispatcher } from 'undici';
import { connect } from '../../../test/support/client.ts';
import { median } from '../figure.ts';
import type { Contender } from './contenders.ts';
import { cpuSeconds } from './processes.ts';
import { HOST, LARGE_BYTES, type Site } from './site.ts';

export interface Workload {
  readonly title: string;
  /** What one call counts as. */
  readonly work: number;
  readonly unit: string;
  readonly connections: number;
  /** After this many calls a connection is closed and another opened. */
  readonly callsPerConnection?: number;
  readonly protocol?: 'h2' | 'tool';
  readonly request: { readonly method: string; readonly path: string; readonly body?: Buffer };
  /** Taken in turn, in place of the request's own. */
  readonly paths?: readonly string[];
}

const small = { work: 1, unit: 'calls', request: { method: 'GET', path: '/v1/files/small.bin' } };
const large = { work: LARGE_BYTES / 2 ** 20, unit: 'MiB', connections: 2 };
const prompt = Buffer.from(JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'word '.repeat(800) }] }));

export const WORKLOADS = {
  kept: { ...small, title: '1 KiB, 32 kept-alive connections', connections: 32 },
  single: { ...small, title: '1 KiB, one connection', connections: 1 },
  fresh: { ...small, title: '1 KiB, a new connection each', connections: 8, callsPerConnection: 1 },
  download: { ...large, title: 'Large downloads', request: { method: 'GET', path: '/v1/files/large.bin' } },
  upload: {
    ...large,
    title: 'Large uploads',
    request: { method: 'PUT', path: '/v1/files/large.bin', body: Buffer.alloc(LARGE_BYTES, 'upload') },
  },
  stream: {
    title: 'Streamed model responses',
    work: 100,
    unit: 'events',
    connections: 32,
    request: { method: 'POST', path: '/v1/generate', body: prompt },
  },
  burst: {
    ...small,
    title: "A package install's burst",
    connections: 64,
    callsPerConnection: 10,
    request: { method: 'GET', path: '/v1/files/package.bin' },
  },
} satisfies Record<string, Workload>;

export interface Sample {
  readonly perCpuSecond: number;
  readonly latencyMs: number;
}

const HEADERS = { 'egress-credential': 'bench', 'user-agent': 'bench/1', accept: '*/*', 'accept-encoding': 'gzip' };

function send(client: Client, options: Dispatcher.DispatchOptions): Promise<void> {
  return new Promise((resolve, reject) => {
    client.dispatch(options, {
      onRequestStart() {},
      onResponseStart: (_, status) => {
        if (status !== 200) reject(new Error(`A call was answered ${status}.`));
      },
      onResponseData() {},
      onResponseEnd: () => resolve(),
      onResponseError: (_, error) => reject(error),
    });
  });
}

/** Drives one contender for about `ms`. No TLS session is resumed, as a new process would have none. */
export async function measure(site: Site, contender: Contender, workload: Workload, ms: number): Promise<Sample> {
  const { request, paths, protocol, connections, callsPerConnection = Infinity } = workload;
  const authority = `${HOST}:${(request.method === 'GET' ? site.files : site.api).port}`;
  const proxy = { proxy: `127.0.0.1:${contender.port}`, ca: site.ca, caFile: '' };
  // All of them get one key exchange and one cipher.
  const tls = {
    secureContext: createSecureContext({ ca: site.ca, ecdhCurve: 'X25519', ciphers: 'TLS_AES_128_GCM_SHA256' }),
    servername: HOST,
    ALPNProtocols: [protocol === 'h2' ? 'h2' : 'http/1.1'],
  };
  const dial: Client.Options['connect'] = async (_, done) => {
    const way = contender.reverse
      ? { host: '127.0.0.1', port: contender.port }
      : { socket: (await connect(proxy, authority)).socket };
    const socket = connectTls({ ...tls, ...way }, () => done(null, socket.setNoDelay().off('error', failed)));
    const failed = (error: Error): void => done(error, null);
    socket.on('error', failed);
  };
  const json = { 'content-type': 'application/json' };
  const asTool = JSON.stringify({ url: `https://${authority}${request.path}`, credential_name: 'bench' });
  const options =
    protocol === 'tool'
      ? { method: 'POST', path: '/v1/requests', headers: json, body: asTool }
      : { ...request, headers: { ...HEADERS, ...(request.body && json) } };
  const open = (): Client =>
    protocol === 'tool' ? new Client(`http://${proxy.proxy}`) : new Client(`https://${authority}`, { connect: dial });

  let turn = 0;
  const completes = async (client: Client): Promise<boolean> => {
    try {
      await send(client, paths ? { ...options, path: paths[turn++ % paths.length]! } : options);
      return true;
    } catch (error) {
      if (contender.closesUnderUploads && request.method === 'PUT') return false;
      throw new Error(`A call failed through ${contender.child.spawnargs.join(' ')}`, { cause: error });
    }
  };

  const clients = Array.from({ length: connections }, open);
  if (callsPerConnection === Infinity) await Promise.all(clients.map(completes));
  const latencies: number[] = [];
  const before = cpuSeconds(contender);
  const deadline = performance.now() + ms;
  const lane = async (_: Client, at: number): Promise<void> => {
    for (let calls = 1, began = performance.now(); began < deadline; calls++, began = performance.now()) {
      if (!(await completes(clients[at] as Client))) continue;
      latencies.push(performance.now() - began);
      if (calls % callsPerConnection !== 0) continue;
      await clients[at]?.destroy();
      clients[at] = open();
    }
  };
  await Promise.all(clients.map(lane));
  const spent = cpuSeconds(contender) - before;
  await Promise.all(clients.map((client) => client.destroy()));
  return { perCpuSecond: (latencies.length * workload.work) / spent, latencyMs: median(latencies) };
}

const WARM_UP_MS = 4000;
const ROUND_MS = 1000;
const ROUNDS = 5;

/** The median of short rounds, taken in turn so that a drift of the machine falls on all alike. */
export async function compare(site: Site, entries: readonly (readonly [Contender, Workload])[]): Promise<Sample[]> {
  const samples = entries.map((): Sample[] => []);
  for (const [contender, workload] of entries) await measure(site, contender, workload, WARM_UP_MS);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, [contender, workload]] of entries.entries())
      samples[at]?.push(await measure(site, contender, workload, ROUND_MS));
  }
  return samples.map((all) => ({
    perCpuSecond: median(all.map(({ perCpuSecond }) => perCpuSecond)),
    latencyMs: median(all.map(({ latencyMs }) => latencyMs)),
  }));
}
