// `npm start`: the gateway on examples/, beside a local API. With --once it exits after its calls.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs, styleText } from 'node:util';
import { printable } from '../../src/api/text.ts';
import { DEFAULT_STATE_DIR } from '../../src/cli/options.ts';
import { startConsole } from '../../src/console/server.ts';
import { type Proxy, request } from '../../test/support/client.ts';
import { startDns } from '../../test/support/dns.ts';
import { CLI, ROOT } from '../../test/support/programs.ts';
import { scratchDir } from '../../test/support/scratch.ts';
import { API_PORT, type ExampleApi, startApi } from './api.ts';
import { CALLS, type ExampleCall, suggestions } from './calls.ts';

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

async function startGateway(stateDir: string, api: ExampleApi) {
  const apiCa = join(stateDir, 'example-api.crt');
  mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  writeFileSync(apiCa, api.ca);
  const dns = await startDns();
  const flags = [
    ['-f', 'examples', '--as', 'agents/triage', '--state-dir', stateDir],
    ['--listen', '127.0.0.1:0', '--admin-listen', '127.0.0.1:0', '--dns', dns.address, '--upstream-ca', apiCa],
  ];
  const env = { ...process.env, EGRESS_WARDEN_PROXY_PASSWORD: '', EGRESS_WARDEN_UPSTREAM_PROXY: '' };
  const child = spawn(process.execPath, [CLI, 'serve', ...flags.flat()], { env, stdio: ['ignore', 'pipe', 'pipe'] });
  process.on('exit', () => child.kill());
  const proxy = await new Promise<string>((resolve) => {
    child.once('close', (status) => process.exit(status ?? 1));
    createInterface({ input: child.stderr }).on('line', (line) => {
      const entry = line.startsWith('{') ? JSON.parse(line) : { level: 'error' };
      if (entry.msg === 'listening') resolve(entry.proxy);
      else if (entry.problem) console.error(`${entry.problem}: ${entry.msg}`);
      else if (entry.msg === 'policy loaded' && !entry.problems) console.log('The policy was reloaded.');
      else if (entry.level !== 'info' && !entry.identityFile) console.error(line);
    });
  });
  const caFile = join(stateDir, 'ca.crt');
  return { child, proxy, caFile, ca: readFileSync(caFile, 'utf8') };
}

/** Makes the call as an agent that holds no secret, prints what happened, and says whether that was right. */
async function show(gateway: Proxy, api: ExampleApi, call: ExampleCall): Promise<boolean> {
  const { title, method = 'GET', url, credential, body, refused } = call;
  const headers = {
    'egress-credential': credential,
    'egress-wait': '0',
    ...(body && { 'content-type': 'application/json' }),
  };
  const before = api.seen();
  const answer = await request(gateway, url, { method, headers, body });
  const problem = answer.reason ? answer.json() : undefined;
  // In a kept state folder, somebody may have decided this call on an earlier run.
  const decided = refused === 'approval-pending' && (answer.status === 200 || answer.reason === 'approval-denied');
  const expected = decided || (answer.reason === refused && (refused !== undefined || answer.status === 200));
  const right = expected && api.seen() - before === Number(problem?.sent ?? true);
  const color = problem ? (answer.status === 428 ? 'yellow' : 'red') : 'green';
  console.log(`\n${styleText('bold', title)}: ${method} ${url} with ${credential}`);
  console.log(
    `  ${styleText(color, `${answer.status} ${answer.reason ?? 'allowed'}`)}  ${problem?.detail ?? answer.text.trim()}`,
  );
  if (!right) console.log(styleText('red', `  This is wrong: it should have been ${refused ?? 'allowed'}.`));
  return right;
}

function showEvent(line: string): void {
  const { event, method = '-', origin = '', path = '', status = '-', reason, outcome } = JSON.parse(line);
  if (event === 'call') console.log(printable(`${status} ${reason ?? outcome}  ${method} ${origin}${path}`));
}

const { values } = parseArgs({ options: { once: { type: 'boolean' } } });
process.chdir(ROOT);
const stateDir = values.once ? scratchDir() : DEFAULT_STATE_DIR;
const api = await startApi().catch(({ code }) => fail(`The example API needs 127.0.0.1:${API_PORT} (${code}).`));
const gateway = await startGateway(stateDir, api);
console.log(`The gateway is serving examples/tracker.yaml on ${gateway.proxy}. The agent below holds no secret.`);
let right = true;
for (const call of CALLS) right = (await show(gateway, api, call)) && right;
if (values.once) {
  process.exitCode = right ? 0 : 1;
  gateway.child.removeAllListeners('close').kill();
  await once(gateway.child, 'exit');
  process.exit();
}

const { link } = await startConsole({ stateDir });
console.log(`
${styleText('bold', 'Approve that call, and watch others, in the console:')} ${link}

${styleText('bold', 'Try it from another terminal, in this folder:')}

${suggestions(stateDir)}

Edit examples/tracker.yaml to change what is allowed. Ctrl-C stops.
`);
const since = Date.now();
createInterface({ input: gateway.child.stdout }).on(
  'line',
  (line) => Date.parse(JSON.parse(line).time) >= since && showEvent(line),
);
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => gateway.child.killed || gateway.child.kill());
