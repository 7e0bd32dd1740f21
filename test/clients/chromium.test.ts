import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { chromium } from 'playwright-core';
import { WebSocketServer } from 'ws';
import { eventually } from '../support/eventually.ts';
import { bearer, permission } from '../support/manifests.ts';
import { debian } from '../support/programs.ts';
import { startUpstream } from '../support/upstream.ts';
import { PATH_REFUSAL, startAgent, takeAuthorized, TOKEN } from './agent.ts';

debian('chromium', 'libnss3-tools');

/** Each of these makes Chromium send headers of its own. */
const PAGE = `<!doctype html>
  <link rel="stylesheet" href="/site/style"><link rel="prefetch" href="/site/prefetched"><img src="/site/image">
  <script type="speculationrules">{"prefetch": [{"urls": ["/site/speculated"]}]}</script>
  <video src="/site/video"></video><iframe src="/site/frame"></iframe><script src="/site/script.js"></script>
  <a href="/site/next">Next</a>
  <script>
    navigator.serviceWorker.register('/site/worker.js');
    new EventSource('/site/events');
    navigator.sendBeacon('/site/beacon', 'hello');
  </script>`;
const HINTS = 'Sec-CH-UA-Model, Device-Memory, DPR, Viewport-Width, Width, RTT, Downlink, ECT, Save-Data';
const site = await startUpstream({
  protocol: 'h2',
  host: 'www.example.test',
  handler({ url }, response) {
    const type = url.endsWith('.js') ? 'text/javascript' : 'text/html';
    const dictionary = { 'use-as-dictionary': 'match="/site/*.js", id="one"', 'cache-control': 'max-age=600' };
    response.writeHead(200, { 'content-type': type, 'accept-ch': HINTS, ...(url === '/site/script.js' && dictionary) });
    response.end(url === '/site/' ? PAGE : '// nothing');
  },
});
const api = await startUpstream();
new WebSocketServer({ server: api.server as any }).on('connection', (socket) => socket.send('live'));
const browse = { name: 'browse', methods: ['GET', 'POST'], paths: ['/site/**'], body: { contentTypes: ['text/*'] } };
const get = (name: string) => ({ name, methods: ['GET'], paths: [`/${name}`] });
const { gateway, variables, env, home, succeeds } = await startAgent(
  [
    permission('site', { origins: [site.origin], rules: [browse] }),
    permission('live', { origins: [api.origin], rules: [{ ...get('live'), websocket: true }] }),
    ...bearer('api', TOKEN, [api.origin]),
    permission('api', { credential: 'api', origins: [api.origin], rules: [get('items')] }),
  ],
  [site, api],
);

const store = join(home, '.pki/nssdb');
mkdirSync(store, { recursive: true });
await succeeds('certutil', [
  '-d',
  `sql:${store}`,
  '-A',
  '-t',
  'C,,',
  '-n',
  'egress-warden',
  '-i',
  variables.NODE_EXTRA_CA_CERTS,
]);
const { origin: server, username, password } = new URL(variables.HTTPS_PROXY);
const browser = await chromium.launch({
  executablePath: '/usr/bin/chromium',
  args: ['--disable-background-networking'],
  proxy: { server, username, password },
  env,
});
after(() => browser.close());

test('Chromium loads a page and all that it asks for, under a rule that lists no header', async () => {
  const page = await browser.newPage();
  const loaded = (...names: string[]) =>
    Promise.all(names.map((name) => eventually(() => site.requests.some(({ url }) => url === `/site/${name}`))));
  await page.goto(`${site.origin}/site/`);
  await loaded(
    'style',
    'prefetched',
    'speculated',
    'image',
    'video',
    'frame',
    'script.js',
    'worker.js',
    'events',
    'beacon',
  );
  await page.addScriptTag({ url: '/site/later.js' });
  await page.click('a');
  await loaded('later.js', 'next');
  const heard = `new Promise((resolve) => {
    const socket = new WebSocket('${api.origin}/live');
    socket.onmessage = socket.onerror = ({ data }) => resolve(data);
  })`;
  assert.equal(await page.evaluate(heard), 'live');
  assert.deepEqual(
    gateway.events.filter(({ reason }) => reason === 'header-not-allowed'),
    [],
  );
});

test('it names a credential, and shows a refusal as the page', async () => {
  const page = await browser.newPage({ extraHTTPHeaders: { 'Egress-Credential': 'api' } });
  await page.goto(`${api.origin}/items`);
  assert.equal(await page.innerText('body'), 'ok');
  takeAuthorized(api);
  await page.goto(`${api.origin}/admin`);
  assert.match(await page.innerText('body'), PATH_REFUSAL);
  assert.deepEqual(api.take(), []);
});
