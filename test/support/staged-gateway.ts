// A gateway inside the test's process, with its real audit and approvals, on a clock that the test moves.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import type { TestContext } from 'node:test';
import { localAgent } from '../../src/api/agent.ts';
import { Desk } from '../../src/approvals/desk.ts';
import { Ledger } from '../../src/approvals/ledger.ts';
import { verifyLog } from '../../src/audit/verify.ts';
import { FileApprovals } from '../../src/files/approvals.ts';
import { Gateway } from '../../src/gateway/gateway.ts';
import { createAuthority } from '../../src/pki/issue.ts';
import { compile } from '../../src/policy/compiler.ts';
import { dialDirectly } from '../../src/upstream/dialler.ts';
import { OwnListeners } from '../../src/upstream/own-listeners.ts';
import { entriesIn, memoryLog, openTestAudit } from '../audit/logs.ts';
import { stopClock, until } from './clock.ts';
import { bearer, permission } from './manifests.ts';
import { startUpstream, upstreamAuthority, type UpstreamOptions } from './upstream.ts';

export const POLICY_AGE_MS = 15 * 60_000;
export const CARD_LIFE_MS = 10 * 60_000;
export const KEYED = { headers: { 'egress-credential': 'key' } };

const authority = await createAuthority();
const who = { agent: localAgent('default/default'), proven: true };
const secret = new Map([['token', 'the-real-token']]);
const rule = (name: string, more = {}) => ({
  name,
  methods: ['GET', 'POST'],
  paths: [`/${name}/**`],
  headers: { allow: ['*'] },
  body: { contentTypes: ['*'] },
  ...more,
});

interface Staging extends Pick<UpstreamOptions, 'protocol' | 'tls'> {
  memoryBudgetBytes?: number;
  /** Replaces parts of the gateway's way out. */
  out?: object;
}

/** Its policy allows all below /open, below /keyed with `KEYED`, and below /ask with a person's yes. */
export async function stageGateway(t: TestContext, { memoryBudgetBytes = 2 ** 28, out, ...serving }: Staging = {}) {
  const upstream = await startUpstream(serving);
  const origins = [upstream.origin];
  const snapshot = compile([
    ...bearer('key', '', origins),
    permission('keyed', { origins, credential: 'key', rules: [rule('keyed')] }),
    permission('open', { origins, rules: [rule('open'), rule('ask', { approval: {} })] }),
  ]);
  const clock = stopClock(t);
  const { audit, events, folder, stateDir, heads } = await openTestAudit();
  const log = memoryLog();
  const approvals = new FileApprovals(stateDir, log);
  const ledger = new Ledger(approvals);
  await ledger.synced;
  const lifetimes = { callMs: CARD_LIFE_MS, sessionMs: CARD_LIFE_MS };
  const cards = [];
  const source: any = {
    current: () => snapshot,
    onChange() {},
    ageMs: () => 0,
    identify: () => who,
    read: () => secret,
  };
  const names = async () => ({ addresses: ['127.0.0.1'], ttlSeconds: 30 });
  const own = new OwnListeners([]);
  const gateway = new Gateway({
    source,
    authority: { current: () => authority },
    approver: new Desk({ ledger, lifetimes, log, now: Date.now, onCard: (card) => cards.push(card) }),
    recorder: audit,
    upstream: { names, dial: dialDirectly, extraRoots: [upstreamAuthority.cert], own, ceilings: {}, ...out },
    memoryBudgetBytes,
    maxPolicyAgeMs: POLICY_AGE_MS,
    observeNetworks: [],
    log,
  });
  const { server } = gateway.door;
  const sockets = [];
  await once(server.on('connection', (socket) => sockets.push(socket)).listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  own.addProxyPort(port);

  /** The events of the calls that have ended. */
  function calls() {
    audit.catchUp();
    audit.events.flush();
    return events.filter(({ event }) => event === 'call');
  }
  let stopped: Promise<void> | undefined;
  async function stop() {
    await gateway.drain(0, 0);
    for (const socket of sockets) socket.destroy();
    await upstream.stop();
    await until(() => gateway.door.connections.size === 0);
    ledger.close();
    await audit.close();
  }
  t.after(() => (stopped ??= stop()));

  return {
    ...clock,
    proxy: `127.0.0.1:${port}`,
    ca: authority.cert,
    origin: upstream.origin,
    gateway,
    upstream,
    /** Assign to its methods to put the gateway in another state. */
    source,
    audit,
    approvals,
    cards,
    /** The gateway's end of each connection. */
    sockets,
    calls,
    /** Stops it, and asserts that events and the sealed log each hold just these, as `REASON` or `REASON sent`. */
    async ended(...expected: string[]) {
      await until(() => calls().length >= expected.length);
      await (stopped ??= stop());
      const sealed = await entriesIn(folder);
      const outcomes = sealed.filter(({ callId }) => callId);
      const brief = ({ callId, outcome, reason, sent, status }) => ({ callId, outcome, reason, sent, status });
      assert.deepEqual(
        calls().map(({ outcome, reason = outcome, sent }) => (sent ? `${reason} sent` : reason)),
        expected,
      );
      assert.deepEqual(outcomes.map(brief), calls().map(brief));
      assert.equal(upstream.requests.length, expected.filter((text) => text.endsWith(' sent')).length);
      const { records, pinnedRecords } = verifyLog(folder, heads());
      assert.equal(pinnedRecords, records);
      return outcomes;
    },
  };
}
