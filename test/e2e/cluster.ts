// The scenarios' hold on the cluster: kubectl, helm and the command line, as an operator would run them.
import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.ts';
import { ROOT, run, runCli } from '../support/programs.ts';

for (const name of ['KUBECONFIG', 'IMAGE', 'AGENT_IMAGE', 'OUTSIDE_ADDRESS']) {
  assert.ok(process.env[name], `${name} is not set. Run "npm run test:e2e", or read test/e2e/README.md.`);
}

export const HOME = 'egress-warden';

/** Far above what an idle machine needs: a wait ends as soon as its condition holds. */
const PATIENCE_SECONDS = 300;
export const TIMEOUT = `--timeout=${PATIENCE_SECONDS}s`;

export function until<T>(check: () => T | Promise<T>) {
  return eventually(check, { timeoutMs: PATIENCE_SECONDS * 1000, intervalMs: 500 });
}

/** Runs a program from the repository's root. A failure is a `status`. */
export function attempt(program: string, args: string[], input?: string) {
  return run(program, args, { cwd: ROOT, input, timeoutMs: 2 * PATIENCE_SECONDS * 1000 });
}

async function must(program: string, args: string[], input?: string): Promise<string> {
  const { status, stdout, stderr } = await attempt(program, args, input);
  assert.equal(status, 0, `${program} ${args.join(' ')}\n${stdout}${stderr}`);
  return stdout;
}

export const kubectl = (...args: string[]) => must('kubectl', args);
export const helm = (...args: string[]) => must('helm', [...args, `--namespace=${HOME}`, TIMEOUT]);
export const get = async (...args: string[]) => JSON.parse(await kubectl('get', ...args, '--output=json'));

/** Applies manifests. Strings among them are flags, such as `--as=USER`. */
export function apply(...items: (object | string)[]): Promise<string> {
  const flags = items.filter((item) => typeof item === 'string');
  const list = { apiVersion: 'v1', kind: 'List', items: items.filter((item) => typeof item !== 'string') };
  return must('kubectl', ['apply', '--filename=-', ...flags], JSON.stringify(list));
}

/** What `doctor` finds, with its exit status. */
export async function doctor(namespace: string, ...args: string[]) {
  const flags = [`--namespace=${namespace}`, '--output=json', TIMEOUT.slice(0, -1)];
  const { status, stdout, stderr } = await runCli(['doctor', ...flags, ...args], { timeoutMs: 600_000 });
  assert.equal(stderr, '');
  return { status, ...JSON.parse(stdout) };
}

export async function podsOf(component: 'gateway' | 'controller'): Promise<any[]> {
  return (await get('pods', `--namespace=${HOME}`, `--selector=app.kubernetes.io/component=${component}`)).items;
}

/** HOST:PORT of the gateways' Service. */
export async function proxyAddress(): Promise<string> {
  return `${(await get('service/egress-warden', '-n', HOME)).spec.clusterIP}:3128`;
}

export async function rolledOut(): Promise<void> {
  for (const workload of ['deployment/egress-warden-controller', 'statefulset/egress-warden-gateway']) {
    await kubectl('rollout', 'status', workload, `--namespace=${HOME}`, TIMEOUT);
  }
}

/** Installs the chart with its default values, unless an earlier scenario has. */
export async function ensureInstalled(): Promise<void> {
  if ((await attempt('helm', ['status', HOME, `--namespace=${HOME}`])).status !== 0) {
    const image = `--set=image.repository=${process.env.IMAGE}`;
    await helm('install', HOME, 'charts/egress-warden', '--create-namespace', image, '--wait');
  }
  await rolledOut();
}

/** Runs `during` with no controller pod, and resolves once the pod webhook answers for `namespace` again. */
export async function withoutController(namespace: string, during: () => Promise<unknown>): Promise<void> {
  const scale = (to: number) => kubectl('scale', `--replicas=${to}`, '-n', HOME, 'deployment/egress-warden-controller');
  const before = (await podsOf('controller')).filter(({ metadata }) => !metadata.deletionTimestamp).length;
  await scale(0);
  try {
    await until(async () => (await podsOf('controller')).length === 0);
    await during();
  } finally {
    await scale(before);
    await rolledOut();
    await until(() => kubectl('run', 'trial', '-n', namespace, '--image=unused', '--dry-run=server'));
  }
}

/** Every request that has reached the stand-in for the internet at `path`. */
export async function seenOutside(path: string): Promise<any[]> {
  const seen = JSON.parse(await must('curl', ['--silent', '--fail', `http://${process.env.OUTSIDE_ADDRESS}/seen`]));
  return seen.filter(({ url }) => url === path);
}
