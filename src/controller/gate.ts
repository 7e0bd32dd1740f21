// Runs at the start of every governed pod, so it imports nothing but Node's own modules and a few lines of ours.
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { urlToHttpOptions } from 'node:url';
import { errorMessage, printable } from '../api/text.ts';

/** One lost packet must not pass for a NetworkPolicy. */
export const CLEAR_ROUNDS = 3;
/** The canary counts as dropped once it has been silent this much longer than the proxy port took to answer twice. */
const SILENCE_MS = 150;
const ANSWER_TIMEOUT_MS = 3000;
const RETRY_MS = 200;

export const UNCONFINED =
  "NetworkPolicy is not enforced for this pod: it can reach the gateway's canary port. If this lasts, the cluster's network plugin does not enforce egress policies.";

interface GateOptions {
  /** With the pod's user and password. */
  readonly proxy: URL;
  readonly canaryPort: number;
  readonly timeoutMs: number;
  /** Told why the pod is held, whenever that changes. */
  readonly report: (reason: string) => void;
}

/** Why the gateway does not know this pod, if it does not. */
async function askGateway(proxy: URL): Promise<string | undefined> {
  const { hostname, port, auth } = urlToHttpOptions(proxy);
  const headers = { 'proxy-authorization': `Basic ${Buffer.from(auth ?? '').toString('base64')}` };
  try {
    const signal = AbortSignal.timeout(ANSWER_TIMEOUT_MS);
    const request = get({ hostname, port, path: '/v1/identity', headers, agent: false, signal });
    // An error after the answer's head also fails the reading of its body.
    const [response] = (await once(
      request.on('error', () => {}),
      'response',
    )) as [IncomingMessage];
    const { proven, detail } = (await json(response)) as { proven?: boolean; detail?: string };
    if (response.statusCode === 200 && proven === true) return undefined;
    return `The gateway does not know this pod yet: ${printable(String(detail ?? 'its UID was not accepted'), 300)}`;
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).code ?? errorMessage(error);
    return `The gateway at ${proxy.host} does not answer (${printable(cause, 120)}). Check that its pods are ready.`;
  }
}

/** Why the pod is not yet confined, if it is not. */
async function probe({ proxy, canaryPort }: GateOptions): Promise<string | undefined> {
  const started = performance.now();
  let reached = false;
  // Some network plugins drop the packet and some refuse it. Both count as blocked.
  const canary = connect({ host: urlToHttpOptions(proxy).hostname ?? '', port: canaryPort }, () => (reached = true));
  canary.on('error', () => {});
  try {
    // A gateway that is down has no canary either, so silence counts only while the proxy port answers.
    const unknown = await askGateway(proxy);
    if (unknown !== undefined) return unknown;
    if (canary.connecting) await sleep(SILENCE_MS + performance.now() - started);
    const lost = reached ? undefined : await askGateway(proxy);
    return reached ? UNCONFINED : lost;
  } finally {
    canary.destroy();
  }
}

/** Resolves with true once the gateway knows this pod and its NetworkPolicy is in force, or false at the timeout. */
export async function awaitConfinement(options: GateOptions): Promise<boolean> {
  const deadline = performance.now() + options.timeoutMs;
  let reported: string | undefined;
  for (let clear = 0; clear < CLEAR_ROUNDS;) {
    const reason = await probe(options);
    clear = reason === undefined ? clear + 1 : 0;
    if (reason === undefined) continue;
    if (reason !== reported) options.report((reported = reason));
    if (performance.now() > deadline) return false;
    await sleep(RETRY_MS);
  }
  return true;
}
