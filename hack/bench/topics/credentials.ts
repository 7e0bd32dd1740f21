// What each kind of credential, and the response guard, cost the gateway. The client and the upstream share its cores,
// so the measure is the gateway's own processor time. Variants take many short turns, so that the machine's moods fall on
// all alike, and a control that differs in nothing from its base shows how much noise is left.
import assert from 'node:assert/strict';
import type { ChildProcess } from 'node:child_process';
import { hash, randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { finished } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { gunzipSync, gzipSync } from 'node:zlib';
import { ProxyAgent } from 'undici';
import { MIN_MASKED_BYTES } from '../../../src/credentials/spellings.ts';
import { everyKind, grant, naming } from '../../../test/credentials/kinds.ts';
import { proxyUrl } from '../../../test/support/client.ts';
import { startGateway } from '../../../test/support/gateway.ts';
import { bearer, permission } from '../../../test/support/manifests.ts';
import { startUpstream } from '../../../test/support/upstream.ts';
import { type Figure, median } from '../figure.ts';
import { cpuSeconds, type Running } from '../peers/processes.ts';

const MIB = 1024 * 1024;
const NONE = 'none';
const CONTROL = 'control';
/** The shorter a secret, the more of a download has to be looked at. */
const SHORTEST = 'shortest-secret';
/** The other kinds have the same secrets to look for as one of these, or fewer. */
const DOWNLOADERS = ['bearer', SHORTEST, 'basic', 'oauth2-key', 'github-app', 'aws-sigv4', 'client-certificate'];

/** In nanoseconds, once the process is at rest: Linux counts a running thread's time only at each tick. */
async function processorTime(child: ChildProcess): Promise<number> {
  const tasks = `/proc/${child.pid}/task`;
  const running = (thread: string) => readFileSync(`${tasks}/${thread}/stat`, 'utf8').includes(') R ');
  while (readdirSync(tasks).some(running)) await setTimeout(1);
  return 1e9 * cpuSeconds({ child } as Running);
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** Nanoseconds that zlib alone takes, in one call and into one buffer. */
function inflatingTime(packed: Buffer, plainBytes: number): number {
  const before = process.threadCpuUsage();
  gunzipSync(packed, { chunkSize: plainBytes + 1 });
  const { user, system } = process.threadCpuUsage(before);
  return 1000 * (user + system);
}

/** A variant pays for some of the garbage of the one before it, so no order may be the usual one. */
function shuffled(names: string[], round: number): string[] {
  const rank = (name: string) => hash('sha256', `${round} ${name}`);
  return names.toSorted((a, b) => rank(a).localeCompare(rank(b)));
}

type Round = Record<string, number>;

async function takeTurns(turns: Record<string, () => Promise<number>>, count: number): Promise<Round[]> {
  const rounds: Round[] = [];
  for (let at = 0; at < count; at++) {
    const round: Round = {};
    for (const name of shuffled(Object.keys(turns), at)) round[name] = await turns[name]();
    rounds.push(round);
  }
  // The first rounds warm the compiler up.
  return rounds.slice(count / 5);
}

/** How much more a variant cost than the mean of `bases` in the same round, as a median over the rounds. */
function percentOver(rounds: Round[], name: string, bases: string[]) {
  const ratios = rounds.map((round) => (round[name] * bases.length) / sum(bases.map((base) => round[base])));
  return { value: 100 * (median(ratios) - 1), unit: '%' };
}

/** Lines of JSON, which resemble a token more than random bytes do. */
function records(bytes: number): Buffer {
  const line = (id: number) => `{"id":${id},"state":"open","sha":"${randomBytes(20).toString('base64')}"}\n`;
  return Buffer.from(Array.from({ length: bytes / 32 }, (_, id) => line(id)).join('')).subarray(0, bytes);
}

export async function run(): Promise<Figure[]> {
  // Small calls without a credential have an origin of their own, so that no more rules are tried for them. Downloads
  // all share one connection, since two connections can differ by as much as the guard costs.
  const [upstream, anonymous, issuer] = await Promise.all([startUpstream(), startUpstream(), startUpstream()]);
  const { kinds, manifests, issue } = await everyKind([upstream.origin], issuer.origin);
  const open = permission('open', {
    origins: [anonymous.origin, upstream.origin],
    rules: [{ name: 'get', methods: ['GET'], paths: ['/**'] }],
  });
  const shortest = 'q7/Zx2+k'.slice(0, MIN_MASKED_BYTES);
  manifests.push(open, ...bearer(SHORTEST, shortest, [upstream.origin]), grant(SHORTEST, [upstream.origin]));
  const gateway = await startGateway({ manifests });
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
    const { origin } = name === NONE && body === 'small' ? anonymous : upstream;
    const options = { origin, ...(name === NONE ? {} : naming(name)), path: `/${body}`, method: 'GET' };
    for (let done = 0; done < count; done++) {
      const response = await agent.request(options);
      assert.equal(response.statusCode, 200);
      await finished(response.body.resume());
    }
  }

  /** A turn that says what its calls cost the gateway. */
  const calls = (name: string, body: Body, lanes: number, count: number) => async () => {
    const before = await processorTime(gateway.process);
    await Promise.all(Array.from({ length: lanes }, () => fetchInTurn(name, body, count)));
    gateway.events.length = 0;
    return (await processorTime(gateway.process)) - before;
  };

  async function smallAnswers(): Promise<Figure[]> {
    const turn = (name: string) => calls(name, 'small', 8, 5);
    const others = Object.keys(kinds).filter((kind) => kind !== 'bearer');
    const turns = Object.fromEntries([NONE, 'bearer', ...others].map((name) => [name, turn(name)]));
    const rounds = await takeTurns({ ...turns, [CONTROL]: turn('bearer') }, 100);
    const over = (name: string) => percentOver(rounds, name, ['bearer', CONTROL]);
    return [
      { name: '1 KiB answers, noise (bearer over bearer)', ...percentOver(rounds, CONTROL, ['bearer']) },
      { name: '1 KiB answers, bearer over no credential', ...percentOver(rounds, 'bearer', [NONE]) },
      ...others.map((kind) => ({
        name: `1 KiB answers, ${kind} over bearer`,
        ...over(kind),
        atMost: kind === 'aws-sigv4' ? undefined : 5,
      })),
    ];
  }

  async function plainDownloads(body: Body): Promise<Figure[]> {
    const turn = (name: string) => calls(name, body, 1, 1);
    const turns = Object.fromEntries([NONE, ...DOWNLOADERS].map((name) => [name, turn(name)]));
    const rounds = await takeTurns({ ...turns, [CONTROL]: turn(NONE) }, 55);
    const title = `8 MiB download (${body})`;
    return [
      { name: `${title}, noise (no credential over none)`, ...percentOver(rounds, CONTROL, [NONE]) },
      ...DOWNLOADERS.map((kind) => ({
        name: `${title}, ${kind} over no credential`,
        ...percentOver(rounds, kind, [NONE, CONTROL]),
        atMost: 15,
      })),
    ];
  }

  /** By totals, since decoding makes garbage, and a median would leave out the collections that it causes. */
  async function gzipDownloads(): Promise<Figure[]> {
    const zlib = async () => inflatingTime(bodies.gzip, text.length);
    const rounds = await takeTurns(
      { none: calls(NONE, 'gzip', 1, 1), bearer: calls('bearer', 'gzip', 1, 1), zlib },
      50,
    );
    const total = (name: string) => sum(rounds.map((round) => round[name]));
    const added = total('bearer') - total('none');
    const title = '8 MiB download (gzip)';
    return [
      { name: `${title}, bearer over no credential`, value: (100 * added) / total('none'), unit: '%', atMost: 15 },
      { name: `${title}, zlib alone over no credential`, value: (100 * total('zlib')) / total('none'), unit: '%' },
      { name: `${title}, zlib's share of what the guard adds`, value: (100 * total('zlib')) / added, unit: '%' },
    ];
  }

  try {
    return [
      ...(await smallAnswers()),
      ...(await plainDownloads('random')),
      ...(await plainDownloads('text')),
      ...(await gzipDownloads()),
    ];
  } finally {
    await Promise.all([agent.destroy(), gateway.stop(), upstream.stop(), anonymous.stop(), issuer.stop()]);
  }
}
