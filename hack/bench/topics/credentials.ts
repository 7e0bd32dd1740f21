// What each kind of credential, and the response guard, cost the gateway. The client and the upstream share its cores,
// so the measure is the gateway's own processor time. Variants take turns, and each figure is a median over the rounds.
import assert from 'node:assert/strict';
import { hash, randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { finished } from 'node:stream/promises';
import { gzipSync } from 'node:zlib';
import { ProxyAgent } from 'undici';
import { everyKind, naming } from '../../../test/credentials/kinds.ts';
import { proxyUrl } from '../../../test/support/client.ts';
import { startGateway } from '../../../test/support/gateway.ts';
import { permission } from '../../../test/support/manifests.ts';
import { startUpstream } from '../../../test/support/upstream.ts';
import { type Figure, median } from '../figure.ts';

const MIB = 1024 * 1024;
const NONE = 'none';

function processorTime(pid: number): number {
  const ofThread = (thread: string) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'));
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + ofThread(thread), 0);
}

/** A variant pays for some of the garbage of the one before it, so no order may be the usual one. */
function shuffled(names: string[], round: number): string[] {
  const rank = (name: string) => hash('sha256', `${round} ${name}`);
  return names.toSorted((a, b) => rank(a).localeCompare(rank(b)));
}

/** Lines of JSON, which resemble a token more than random bytes do. */
function records(bytes: number): Buffer {
  const line = (id: number) => `{"id":${id},"state":"open","sha":"${randomBytes(20).toString('base64')}"}\n`;
  return Buffer.from(Array.from({ length: bytes / 32 }, (_, id) => line(id)).join('')).subarray(0, bytes);
}

export async function run(): Promise<Figure[]> {
  // Calls without a credential have an origin of their own, so that no more rules are tried for them.
  const [upstream, anonymous, issuer] = await Promise.all([startUpstream(), startUpstream(), startUpstream()]);
  const { kinds, manifests, issue } = await everyKind([upstream.origin], issuer.origin);
  const open = permission('open', {
    origins: [anonymous.origin],
    rules: [{ name: 'get', methods: ['GET'], paths: ['/**'] }],
  });
  const gateway = await startGateway({ manifests: [...manifests, open] });
  const agent = new ProxyAgent({ uri: proxyUrl(gateway), requestTls: { ca: gateway.ca }, allowH2: false });
  const text = records(8 * MIB);
  const bodies = { small: records(1024), random: randomBytes(8 * MIB), text, gzip: gzipSync(text, { level: 1 }) };
  type Body = keyof typeof bodies;
  issuer.handler = issue;
  upstream.handler = anonymous.handler = ({ url }, response) => {
    upstream.requests.length = anonymous.requests.length = 0;
    response.setHeader('content-type', 'application/json').setHeader('etag', '"5d41402abc4b2a76b9719d911017c592"');
    if (url!.startsWith('/gzip')) response.setHeader('content-encoding', 'gzip');
    response.end(bodies[/\w+/.exec(url!)![0] as Body]);
  };

  async function fetchInTurn(name: string, body: Body, count: number): Promise<void> {
    const target = name === NONE ? { origin: anonymous.origin } : { origin: upstream.origin, ...naming(name) };
    const options = { ...target, path: `/${body}`, method: 'GET' };
    for (let done = 0; done < count; done++) {
      const response = await agent.request(options);
      assert.equal(response.statusCode, 200);
      await finished(response.body.resume());
    }
  }

  /** Gives a function that says, in percent, how much more one variant cost than another. */
  async function compare(names: string[], body: Body, rounds: number, lanes: number, count: number) {
    const costs: Record<string, number>[] = [];
    for (let round = 0; round < rounds; round++) {
      const cost: Record<string, number> = {};
      for (const name of shuffled(names, round)) {
        const before = processorTime(gateway.process.pid!);
        await Promise.all(Array.from({ length: lanes }, () => fetchInTurn(name, body, count)));
        cost[name] = processorTime(gateway.process.pid!) - before;
        gateway.events.length = 0;
      }
      // The first rounds warm the compiler up.
      if (round >= rounds / 5) costs.push(cost);
    }
    return (name: string, base: string) => 100 * (median(costs.map((cost) => cost[name] / cost[base])) - 1);
  }

  try {
    const small = await compare([NONE, ...Object.keys(kinds)], 'small', 90, 8, 5);
    const figures: Figure[] = [
      { name: '1 KiB answers, bearer over no credential', value: small('bearer', NONE), unit: '%' },
      ...Object.keys(kinds)
        .filter((kind) => kind !== 'bearer')
        .map((kind) => ({
          name: `1 KiB answers, ${kind} over bearer`,
          value: small(kind, 'bearer'),
          unit: '%',
          atMost: kind === 'aws-sigv4' ? undefined : 5,
        })),
    ];
    for (const body of ['random', 'text', 'gzip'] as const) {
      const guarded = body === 'gzip' ? ['bearer'] : ['bearer', 'github-app', 'aws-sigv4'];
      // A full garbage collection comes every few downloads and costs as much as two, so each turn spans several.
      const large = await compare([NONE, ...guarded], body, 7, 1, body === 'gzip' ? 6 : 20);
      for (const kind of guarded) {
        figures.push({
          name: `8 MiB download (${body}), ${kind} over no credential`,
          value: large(kind, NONE),
          unit: '%',
          atMost: 15,
        });
      }
    }
    return figures;
  } finally {
    await Promise.all([agent.destroy(), gateway.stop(), upstream.stop(), anonymous.stop(), issuer.stop()]);
  }
}
