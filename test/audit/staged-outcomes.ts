// Ways out of the pipeline that a gateway run from files cannot be brought to, or not quickly.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import type { TestContext } from 'node:test';
import type { Reason } from '../../src/api/reasons.ts';
import { Refusal } from '../../src/api/refusal.ts';
import { CALL_BYTES, CONNECTION_BYTES } from '../../src/gateway/budget.ts';
import { BODY_PAUSE_LIMIT_MS } from '../../src/gateway/intake.ts';
import { IDLE_LIMIT_MS } from '../../src/upstream/pools.ts';
import { connect, http2Session, request, tunnel } from '../support/client.ts';
import { until } from '../support/clock.ts';
import { CARD_LIFE_MS, KEYED, POLICY_AGE_MS, stageGateway } from '../support/staged-gateway.ts';

type Stage = Awaited<ReturnType<typeof stageGateway>>;
type Answer = { status: number; reason?: string; callId?: string };

const answerOf = (status: number, headers): Answer => ({
  status,
  reason: headers['egress-reason'],
  callId: headers['egress-call-id'],
});

async function overHttp2(stage: Stage, path: string, { headers = {} } = {}): Promise<Answer> {
  const session = await http2Session(stage, stage.origin);
  const [fields] = await once(session.request({ ':path': path, ...headers }), 'response');
  session.destroy();
  return answerOf(fields[':status'], fields);
}

function atToolDoor(stage: Stage, path: string, { headers = {} } = {}, own = {}): Promise<Answer> {
  return request(stage, `http://${stage.proxy}/v1/requests`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...own },
    body: JSON.stringify({ url: stage.origin + path, credential_name: headers['egress-credential'] }),
  });
}

/** One call over HTTP/1.1, one over HTTP/2 and one at the tool door. */
function everyWay(stage: Stage, path: string, options?: { headers: any }): Promise<Answer[]> {
  return Promise.all([
    request(stage, stage.origin + path, options),
    overHttp2(stage, path, options),
    atToolDoor(stage, path, options),
  ]);
}

/** A CONNECT, a request outside any tunnel and a tool call, for what is refused before a tunnel opens. */
async function everyEntrance(stage: Stage): Promise<Answer[]> {
  const { status, headers, socket } = await connect(stage, new URL(stage.origin).host);
  socket.destroy();
  return [
    answerOf(status, headers),
    await request(stage, `${stage.origin.replace('https', 'http')}/open`),
    await atToolDoor(stage, '/open'),
  ];
}

export interface Staged {
  stage: Stage;
  /** One for each call that was refused for the case's reason. */
  answers: Answer[];
  /** What ended before those did. */
  earlier?: string[];
  sent?: boolean;
}

export const STAGED: Partial<Record<Reason, (t: TestContext) => Promise<Staged>>> = {
  async 'unknown-agent'(t) {
    const stage = await stageGateway(t);
    stage.source.identify = async () => new Refusal('unknown-agent', 'No running pod has this address.');
    return { stage, answers: await everyEntrance(stage) };
  },

  async 'policy-unavailable'(t) {
    const stage = await stageGateway(t);
    stage.source.current = () => undefined;
    return { stage, answers: await everyEntrance(stage) };
  },

  async 'policy-stale'(t) {
    const stage = await stageGateway(t);
    stage.source.ageMs = () => POLICY_AGE_MS + 1;
    return { stage, answers: await everyWay(stage, '/keyed', KEYED) };
  },

  async 'browser-not-allowed'(t) {
    const stage = await stageGateway(t);
    return { stage, answers: [await atToolDoor(stage, '/open', {}, { origin: 'https://page.example.test' })] };
  },

  async 'insecure-transport'(t) {
    // A name that is left to a company proxy may be public.
    const proxy = { resolves: () => true, dialler: () => () => assert.fail('nothing may be dialled') };
    const stage = await stageGateway(t, { protocol: 'http', out: { proxy } });
    const answers = [await request(stage, `${stage.origin}/keyed`, KEYED), await atToolDoor(stage, '/keyed', KEYED)];
    return { stage, answers };
  },

  async 'agent-limit'(t) {
    // The pod's half holds a connection, but not a call on it or a second connection.
    const stage = await stageGateway(t, { memoryBudgetBytes: 2 * (CONNECTION_BYTES + CALL_BYTES) - 1 });
    const emptied = () => until(() => stage.gateway.door.connections.size === 0);
    const answers: Answer[] = [];
    for (const send of [(_, path) => request(stage, stage.origin + path), overHttp2, atToolDoor]) {
      answers.push(await send(stage, '/open'));
      await emptied();
    }
    await tunnel(stage, stage.origin);
    const { status, headers } = await connect(stage, new URL(stage.origin).host);
    return { stage, answers: [...answers, answerOf(status, headers)] };
  },

  async 'approval-unavailable'(t) {
    const stage = await stageGateway(t);
    stage.approvals.create = () => Promise.reject(new Error('the store is down'));
    return { stage, answers: await everyWay(stage, '/ask') };
  },

  async 'approval-expired'(t) {
    const stage = await stageGateway(t);
    const ask = () => request(stage, `${stage.origin}/ask`, { headers: { 'egress-wait': '0' } });
    await ask();
    await stage.pass(CARD_LIFE_MS + 1000);
    return { stage, answers: [await ask()], earlier: ['approval-pending'] };
  },

  async 'audit-unavailable'(t) {
    const stage = await stageGateway(t);
    const full = t.mock.method(stage.audit.sealed.writer, 'append', () => assert.fail('no space left on device'));
    const answers = await everyWay(stage, '/open');
    full.mock.restore();
    return { stage, answers };
  },

  async 'internal-error'(t) {
    const stage = await stageGateway(t);
    stage.source.ageMs = () => assert.fail('a fault of ours');
    return { stage, answers: await everyWay(stage, '/keyed', KEYED) };
  },

  async 'upstream-timeout'(t) {
    const stage = await stageGateway(t);
    stage.upstream.handler = () => {};
    const answers = everyWay(stage, '/open');
    await until(() => stage.upstream.requests.length === 3);
    await stage.pass(IDLE_LIMIT_MS + 2000);
    return { stage, answers: await answers, sent: true };
  },

  async 'client-timeout'(t) {
    const stage = await stageGateway(t);
    const session = await http2Session(stage, stage.origin);
    const head = { ':method': 'POST', 'content-type': 'a/b', 'content-length': 9, expect: '100-continue' };
    const stream = session.request({ ':path': '/open', ...head });
    await once(stream, 'continue');
    const [fields] = await stage.endAt(BODY_PAUSE_LIMIT_MS, once(stream, 'response'));
    session.destroy();
    return { stage, answers: [answerOf(fields[':status'], fields)] };
  },
};
