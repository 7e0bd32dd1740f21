import { setTimeout as sleep } from 'node:timers/promises';
import type { ApprovalStore } from '../../../src/approvals/store.ts';
import { KubeApprovals } from '../../../src/kube/approvals.ts';
import { grant, HELD, payments, person, personAt, quiet, REFUND, refund, send } from '../../../test/approvals/scene.ts';
import { startApiServer } from '../../../test/support/api-server.ts';
import { eventually } from '../../../test/support/eventually.ts';
import { type Gateway, startGateway } from '../../../test/support/gateway.ts';
import { startUpstream, type Upstream } from '../../../test/support/upstream.ts';
import { type Figure, median } from '../figure.ts';

const CALLS = 30;
const TARGET_MS = 100;
/** People do not decide in the instant that a card is written. */
const THINKING_MS = 50;

/** From just before the decision is written until the upstream has the whole request. */
async function resumes(where: string, gateway: Gateway, store: ApprovalStore, upstream: Upstream): Promise<Figure[]> {
  const times: number[] = [];
  let decidedAt = 0;
  upstream.handler = (_request, response) => {
    times.push(performance.now() - decidedAt);
    response.end();
  };
  const approver = person(store);
  for (let call = 1; call <= CALLS; call++) {
    const held = send(gateway, `${upstream.origin}/v1/refunds`, { body: refund(call), ...HELD });
    const card = await approver.find(await approver.card(`Refund ${call} EUR`));
    await sleep(THINKING_MS);
    decidedAt = performance.now();
    await store.setStatus(card, { state: 'Approved', decidedBy: 'bench', decidedAt: new Date().toISOString() });
    const { status, text } = await held;
    if (status !== 200) throw new Error(`The approved call was answered ${status}: ${text}`);
  }
  await gateway.stop();
  const name = `Decision to upstream, ${where}`;
  return [
    { name: `${name}, median`, value: median(times), unit: 'ms', atMost: TARGET_MS },
    { name: `${name}, slowest of ${CALLS}`, value: Math.max(...times), unit: 'ms', atMost: TARGET_MS },
  ];
}

export async function run(): Promise<Figure[]> {
  const upstream = await startUpstream();
  const manifests = [...payments('payments', [upstream.origin]), grant('payments', [upstream.origin], [REFUND])];
  const local = await startGateway({ manifests });
  const withFiles = await resumes('with files', local, personAt(local).store, upstream);

  const api = await startApiServer();
  await api.apply(...manifests);
  const { metadata } = await api.pod({ namespace: 'default', name: 'agent', ip: '127.0.0.1' });
  const replica = await startGateway({
    env: { KUBECONFIG: api.kubeconfig, EGRESS_WARDEN_PROXY_PASSWORD: undefined },
    args: ['--tenant-networks', '127.0.0.0/8', '--namespace', 'kube-system'],
    password: metadata.uid,
  });
  await eventually(async () => (await fetch(`http://${replica.admin}/readyz`)).ok);
  const inCluster = await resumes('through an API server', replica, new KubeApprovals(api.cluster, quiet), upstream);
  await Promise.all([api.stop(), upstream.stop()]);
  return [...withFiles, ...inCluster];
}
