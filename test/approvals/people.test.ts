// What reaches a person with files: the commands, the notification and the console's server.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { MAX_DECISION_BYTES } from '../../src/console/routes.ts';
import { startConsole } from '../../src/console/server.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { cleanEnv, CLI, debian, runCli } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';
import { ask, DISGUISES, grant, HELD, payments, personAt, REFUND, refund, send, TOKEN } from './scene.ts';

const upstream = await startUpstream();
const chat = await startUpstream({ host: 'chat.example.test' });
/** The only way to the chat service, whose name the system cannot resolve. */
const companyProxy = http.createServer().on('connect', (_request, socket) => {
  socket.write('HTTP/1.1 200 OK\r\n\r\n');
  pipeline(socket, connect(chat.port, '127.0.0.1'), socket, () => {});
});
await once(companyProxy.listen(0, '127.0.0.1').unref(), 'listening');
const url = `${upstream.origin}/v1/refunds`;
const gateway = await startGateway({
  manifests: [...payments('payments', [upstream.origin]), grant('payments', [upstream.origin], [REFUND])],
  args: [
    ['--notify-url', `${chat.origin}/hook-secret`],
    ['--upstream-proxy', `http://127.0.0.1:${(companyProxy.address() as AddressInfo).port}`],
    ['--upstream-proxy-bypass', upstream.host],
  ].flat(),
});
const me = personAt(gateway);
const page = await startConsole({ stateDir: gateway.stateDir });
after(() => Promise.all([page.close(), gateway.stop(), upstream.stop(), chat.stop()]));

const where = ['--state-dir', gateway.stateDir];
const cli = (...args: string[]) => runCli([...args, ...where]);
const stateOf = async (name: string) => (await me.find(name)).status.state;

function start(program: string, args: string[]) {
  const child = spawn(program, args, { env: cleanEnv() });
  const running = { child, out: '', ended: once(child, 'close').then(([status]) => status) };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (running.out += chunk));
  after(() => child.kill());
  return running;
}

async function call(target: string, { body, ...options }: http.RequestOptions & { body?: string } = {}) {
  const [response] = await once(http.request(target, { agent: false, ...options }).end(body), 'response');
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

test('each card is announced once, and a chat service that fails is tried again and holds up no call', async () => {
  chat.handler = (_, response) => response.writeHead(chat.requests.length === 1 ? 503 : 200).end();
  const name = await ask(gateway, url, { body: refund(1) });
  await ask(gateway, url, { body: refund(1) });
  await eventually(() => chat.requests[1]?.complete);
  const [first, second] = chat.take();
  assert.deepEqual(
    [second.url, second.headers['content-type'], second.body],
    ['/hook-secret', 'application/json', first.body],
  );
  const message = JSON.parse(second.body.toString());
  assert.match(message.text, new RegExp(`Refund 1 EUR to cus_1[^]*acme-production[^]*approve ${name}`));
  assert.equal(message.unfurl_links, false);
  await eventually(() => gateway.output().includes('it answered 503'));
  assert.doesNotMatch(gateway.output(), /hook-secret/);
  chat.handler = (_, response) => response.end();
});

test('approvals lists and shows, approve shows the card and deny tells the agent why', async () => {
  const watching = start(process.execPath, [CLI, 'approvals', '--watch', ...where]);
  const body = JSON.stringify({ amount: 2, customer: DISGUISES[1], iban: 'DE89' });
  const [yes, no] = [await ask(gateway, url, { body }), await ask(gateway, url, { body: refund(3) })];
  const saved = join(scratchDir(), 'body');
  const [table, json, full] = await Promise.all([
    cli('approvals'),
    cli('approvals', '-o', 'json'),
    cli('approvals', yes, '--full', '--save-body', saved),
  ]);
  assert.match(table.stdout, new RegExp(`^${no} +Pending .* Refund 3 EUR`, 'm'));
  assert.equal(JSON.parse(json.stdout).find(({ name }: any) => name === no).state, 'Pending');
  assert.match(full.stdout, /DE89/);
  assert.equal(readFileSync(saved, 'utf8'), body);
  await eventually(() => watching.out.includes(`${no}: Pending`));

  const [approved, denied] = await Promise.all([
    cli('approve', yes),
    cli('deny', no, '--reason', 'Ask finance', '-o', 'json'),
  ]);
  assert.match(approved.stdout, /^> Refund 2 EUR[^]*Account +acme-production[^]*^Approved /m);
  assert.equal(JSON.parse(denied.stdout).decidedBy, userInfo().username);
  assert.equal((await send(gateway, url, { body, ...HELD })).status, 200);
  assert.match((await send(gateway, url, { body: refund(3), ...HELD })).json().detail, /Ask finance/);
  await eventually(() => watching.out.includes(`${yes}: Used`) && watching.out.includes(`${no}: Denied`));
  watching.child.kill('SIGINT');
  assert.equal(await watching.ended, 0);
  for (const output of [table.stdout, json.stdout, full.stdout, approved.stdout, watching.out]) {
    assert.doesNotMatch(output, /[^\P{Cc}\n]/u);
    assert.ok(!output.includes(TOKEN));
  }
});

test('mistakes end with status 2 and say what is wrong', async () => {
  const name = await ask(gateway, url, { body: refund(4) });
  await me.deny(name);
  const serve = ['serve', '-f', gateway.policyFile, '--state-dir', scratchDir()];
  const cases: [Promise<{ status: number | null; stderr: string }>, RegExp][] = [
    [cli('approve', name), /already denied by/],
    [cli('approve', name.slice(0, -1)), /There is no approval/],
    [runCli(['approvals', '--state-dir', scratchDir()]), /is not the state folder/],
    [
      runCli([...serve, '--approval-ttl', '7d', '--notify-url', 'hook-secret']),
      /^egress-warden: --notify-url must be an http or https URL.$/m,
    ],
    [runCli([...serve, '--approval-ttl', '169h']), /at most 7d/],
  ];
  for (const [running, message] of cases) {
    const { status, stderr } = await running;
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});

test('on a terminal, approve asks, offers the full request, and takes Enter for no', async () => {
  debian('bsdutils');
  const name = await ask(gateway, url, { body: JSON.stringify({ amount: 5, customer: 'c', iban: 'FR76' }) });
  const answering = async (...answers: string[]) => {
    const command = [process.execPath, CLI, 'approve', name, ...where].map((word) => `'${word}'`).join(' ');
    const terminal = start('script', ['--quiet', '--return', '--command', `stty cols 100; ${command}`, '/dev/null']);
    for (const [at, answer] of answers.entries()) {
      await eventually(() => terminal.out.split('Approve? ').length > at + 1);
      terminal.child.stdin.write(`${answer}\n`);
    }
    return { status: await terminal.ended, out: terminal.out };
  };
  const declined = await answering('f', '');
  assert.deepEqual([declined.status, await stateOf(name)], [1, 'Pending']);
  assert.match(declined.out, /Refund 5 EUR[^]*FR76/);
  assert.deepEqual([(await answering('y')).status, await stateOf(name)], [0, 'Approved']);
});

test("the gateway's open ports serve no held request, live call or decision", async () => {
  const name = await ask(gateway, url, { body: refund(6) });
  for (const port of [gateway.proxy, gateway.admin]) {
    for (const path of [`/held/default/${name}`, '/calls', '/grants']) {
      const { status } = await call(`http://${port}${path}`);
      assert.ok(status === 400 || status === 404, `${port}${path} answered ${status}`);
    }
  }
  const claims = { 'egress-approval': name, 'egress-approver': 'root' };
  assert.equal(await ask(gateway, url, { body: refund(6), headers: claims }), name);
});

test('the console needs its token, its own Host and, to decide, its own Origin', async () => {
  const { origin, port, hostname } = new URL(page.link);
  const name = await ask(gateway, url, { body: refund(7) });
  const { askedAt } = (await me.find(name)).spec;
  const verdict = (more = {}) => JSON.stringify({ id: `default/${name}`, askedAt, state: 'Approved', ...more });
  const post = (headers: object, body = verdict(), link = page.link) =>
    call(`${link}api/decision`, { method: 'POST', headers: { ...headers }, body });

  const { status, headers } = await call(page.link);
  assert.deepEqual([hostname, status], ['127.0.0.1', 200]);
  assert.match(headers['content-security-policy']!, /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  await eventually(async () => (await call(`${page.link}api/request?id=default/${name}`)).status === 200);
  const wrongLink = `${origin}/${'A'.repeat(32)}/`;
  const refused = [
    await call(origin),
    await call(`${wrongLink}api/feed`),
    await call(page.link, { headers: { host: `rebound.example.test:${port}` } }),
    await call(`${page.link}api/grants`, { headers: { origin: 'https://example.test' } }),
    await post({}),
    await post({ origin: 'null' }),
    await post({ origin: `http://127.0.0.1:${Number(port) + 1}` }),
    await post({ origin }, verdict(), wrongLink),
  ];
  assert.deepEqual(new Set(refused.map((one) => one.status)), new Set([403]));
  assert.match((await post({ origin }, verdict({ askedAt: '2020-01-01T00:00:00Z' }))).text, /has been replaced/);
  assert.match((await post({ origin }, verdict().padEnd(MAX_DECISION_BYTES + 1))).text, /too long/);
  assert.equal(await stateOf(name), 'Pending');
  assert.equal((await post({ origin }, verdict().padEnd(MAX_DECISION_BYTES))).status, 200);
  assert.equal(await stateOf(name), 'Approved');
});
