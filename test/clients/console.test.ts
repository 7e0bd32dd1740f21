import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { after, test } from 'node:test';
import { chromium } from 'playwright-core';
import {
  ask,
  DISGUISES,
  grant,
  HELD,
  payments,
  personAt,
  READ,
  REFUND,
  refund,
  send,
  TOKEN,
} from '../approvals/scene.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { cleanEnv, CLI, debian } from '../support/programs.ts';
import { startUpstream } from '../support/upstream.ts';

debian('chromium');
const upstream = await startUpstream();
const url = `${upstream.origin}/v1/refunds`;
const origins = [upstream.origin];
const manifests = [
  ...payments('payments', origins),
  ...payments('crm', origins, { label: '<i>Customers</i>' }),
  grant('payments', origins, [REFUND]),
  grant('crm', origins, [READ]),
];
let gateway = await startGateway({ manifests });
const me = personAt(gateway);
const command = spawn(process.execPath, [CLI, 'console', '--state-dir', gateway.stateDir], { env: cleanEnv() });
const [link] = await once(createInterface({ input: command.stdout }), 'line');
const browser = await chromium.launch({
  executablePath: '/usr/bin/chromium',
  env: cleanEnv(),
  args: ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
});
after(async () => {
  command.kill();
  await Promise.all([browser.close(), gateway.stop(), upstream.stop()]);
});

const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
const faults: string[] = [];
page.on('pageerror', (error) => faults.push(error.message));
page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
page.on('request', (request) => request.url().startsWith(link) || faults.push(`asked for ${request.url()}`));
await page.goto(link);

const shows = (selector: string, hasText: string | RegExp) => page.locator(selector, { hasText }).first().waitFor();
const armed = () => page.locator('.approve[aria-disabled=false]').waitFor();

test('a card arrives by itself, and a click sends the held call', async () => {
  await shows('#detail', 'All clear');
  const held = send(gateway, url, { body: refund(49), ...HELD });
  await shows('h1', 'Refund 49 EUR to cus_1');
  assert.equal(await page.title(), '(1) egress-warden');
  assert.match(await page.innerText('.card'), /Payments, live[^]*acme-production[^]*api\.example\.test.*127\.0\.0\.1/);
  assert.deepEqual(upstream.take(), []);
  await page.getByRole('button', { name: 'Approve once' }).click();
  assert.equal((await held).status, 200);
  assert.equal(upstream.take().length, 1);
  await shows('.verdict', 'and used');
});

test('the keyboard alone reads, denies and approves, and an arrival disturbs nothing', async () => {
  const body = JSON.stringify({ amount: 490, customer: 'cus_1', iban: 'DE89' });
  const held = send(gateway, url, { body, ...HELD });
  await shows('h1', 'Refund 490');
  assert.deepEqual(await page.locator('.changed').allTextContents(), ['body /amount490changed, was 49']);
  await page.keyboard.press('f');
  await shows('pre', body);
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Save the body').press('Enter')]);
  assert.equal(readFileSync(await download.path(), 'utf8'), body);

  await page.keyboard.press('d');
  await page.keyboard.type('Ten times ');
  const next = await ask(gateway, url, { body: refund(50) });
  await shows('#pending', 'Refund 50');
  await page.keyboard.type('too much');
  await page.keyboard.press('Enter');
  assert.match((await held).json().detail, /"Ten times too much"/);
  await shows('.verdict', 'Denied by');

  await page.keyboard.press('j');
  await shows('h1', 'Refund 50');
  await armed();
  await page.keyboard.press('a');
  assert.equal((await me.find(next)).status.state, 'Pending');
  await page.keyboard.press('Enter');
  await shows('.verdict', 'Approved by');
  assert.equal((await me.find(next)).status.state, 'Approved');
});

test('what a request carries stays text, inside its own row', async () => {
  const hostile = DISGUISES.join('');
  const name = await ask(gateway, `${url}?q=${'W'.repeat(3000)}`, { body: refund(9000, DISGUISES[0], hostile) });
  await shows('h1', 'Refund 9000');
  await page.keyboard.press('f');
  await shows('pre', 'onerror');
  assert.equal(await page.locator('main img, main .card b, main script').count(), 0);
  const text = (await page.textContent('.card'))!;
  assert.ok(text.includes('<img src=x onerror=alert(1)>') && text.includes('\\u{202e}'));
  assert.doesNotMatch(text, /\p{Cf}|[^\P{Cc}\n]/u);
  assert.match(text, /A long value is shortened/);
  for (const width of [1280, 400]) {
    await page.setViewportSize({ width, height: 800 });
    const spilling = await page.$$eval(
      'html, .card, .card h1, .card dd',
      (all) => all.filter((one) => one.scrollWidth > one.clientWidth).length,
    );
    assert.equal(spilling, 0);
  }
  await page.setViewportSize({ width: 1280, height: 800 });
  await me.deny(name);
  await shows('.verdict', 'Denied by');
});

test('live calls give the reason for each refusal, and can be filtered and paused', async () => {
  await page.keyboard.press('2');
  await send(gateway, `${upstream.origin}/v1/payouts`);
  await shows('summary.call', 'path-not-allowed');
  await page.locator('summary.call', { hasText: 'path-not-allowed' }).press('Enter');
  await shows('details[open]', /What would fix it/);
  const results = () => page.locator('summary.call .tag').allTextContents();

  await page.keyboard.press('/');
  await page.keyboard.type('payouts get');
  assert.deepEqual(await results(), ['403 path-not-allowed']);
  await page.getByLabel('Filter calls').fill('');
  await page.getByLabel('Sent').check();
  assert.deepEqual(await results(), ['200']);

  await page.keyboard.press('p');
  assert.equal((await send(gateway, url, { body: refund(50) })).status, 200);
  await page.locator('#recent li', { hasText: /Refund 50.*Used/ }).waitFor({ state: 'attached' });
  assert.deepEqual(await results(), ['200']);
  await page.getByRole('button', { name: 'Resume' }).click();
  await eventually(async () => (await results()).length === 2);
});

test('grants say who may do what with which credential, and hold no secret', async () => {
  await page.keyboard.press('3');
  await shows('.grant', /default\/default.*<i>Customers<\/i>.*\/v1\/customers\/\{id\}.*Session approval/);
  await page.keyboard.press('/');
  await page.keyboard.type('refunds');
  assert.match((await page.locator('.grant').allTextContents()).join('|'), /^[^|]*Payments, live[^|]*$/);
  assert.ok(!(await page.content()).includes(TOKEN));
});

test('it follows the colour scheme, and has loaded nothing from elsewhere and broken no policy', async () => {
  const background = async (colorScheme: 'light' | 'dark') => {
    await page.emulateMedia({ colorScheme });
    return Number(/\d+/.exec(await page.$eval('body', (body) => getComputedStyle(body).backgroundColor)));
  };
  assert.ok((await background('light')) > 200 && (await background('dark')) < 50);
  assert.deepEqual(faults, []);
});

test('it says when the gateway or the console has gone, and follows a gateway that is back', async () => {
  await page.getByRole('link', { name: 'Live calls' }).click();
  await gateway.stop();
  await shows('#calls-trouble', 'No gateway is running');
  gateway = await startGateway({ manifests, stateDir: gateway.stateDir });
  await page.locator('#calls-trouble').waitFor({ state: 'hidden' });
  await page.getByRole('radio', { name: 'All' }).check();
  await send(gateway, url, { method: 'DELETE' });
  await shows('summary.call', 'method-not-allowed');

  command.kill('SIGINT');
  assert.deepEqual(await once(command, 'exit'), [0, null]);
  await shows('#offline', 'The console has stopped');
});

test('the page shows the latest 200 calls that fit its filter, of the latest 1,000', async () => {
  await page.getByRole('link', { name: 'Live calls' }).click();
  await page.evaluate(async (module) => {
    const call = { time: new Date().toISOString(), outcome: 'completed', method: 'GET', origin: 'https://a.test' };
    const calls = Array.from({ length: 1001 }, (_, at) => ({ ...call, path: `/number-${at}-` }));
    (await import(module)).addCalls(calls, { replace: true });
  }, `${link}calls.js`);
  const rows = (filter: string) =>
    page
      .getByLabel('Filter calls')
      .fill(filter)
      .then(() => page.locator('#calls-rows > details').count());
  assert.deepEqual([await rows('number'), await rows('number-1-'), await rows('number-0-')], [200, 1, 0]);
});
