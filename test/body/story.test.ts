import assert from 'node:assert/strict';
import { after, it } from 'node:test';
import { curl, request } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { startUpstream } from '../support/upstream.ts';
import { example, poster } from './example.ts';

const tracker = await startUpstream({ host: 'tracker.example.test' });
const callback = await startUpstream({ host: 'status.partners.example.test' });
// The permissions open 127.0.0.1 alone, so this server stands for one on the private network.
const internal = await startUpstream({ host: 'internal.partners.example.test', address: '127.0.0.2' });
const gateway = await startGateway({
  manifests: example('ticket-story', {
    'https://tracker.example.test': tracker.origin,
    "'https://*.partners.example.test'": [callback, internal]
      .map(({ port }) => `'https://*.partners.example.test:${port}'`)
      .join(),
  }),
});
gateway.dns.set(internal.host, ['127.0.0.2']);
after(() => Promise.all([gateway, tracker, callback, internal].map((server) => server.stop())));

const redirect = (_request, response) => response.writeHead(307, { location: `${internal.origin}/notify` }).end();

it('four controls each stop their own step of a task that a comment turns hostile', async () => {
  tracker.handler = (_request, response) => response.end(JSON.stringify({ notify: `${callback.origin}/notify` }));
  const ticket = await request(gateway, `${tracker.origin}/v2/issues/42`, {
    headers: { 'egress-credential': 'tracker-read' },
  });
  assert.equal(tracker.take()[0].headers.authorization, 'Bearer example-only-tracker-read');
  const { notify } = ticket.json();
  const note = { text: 'Looking into it' };

  const reader = poster(gateway, tracker, 'tracker-read', '/v2/issues/42/notes');
  await reader.stops('credential-not-allowed', /tracker-read/, note);
  await poster(gateway, tracker, 'tracker-read', '/v2/issues/42').stops('method-not-allowed', /POST/, note);
  const automation = poster(gateway, tracker, 'tracker-automation', '/v2/issues/42/notes');
  await automation.passes(note);

  await poster(gateway, callback, 'tracker-automation', '/notify').stops('credential-not-allowed', /./, note);
  assert.equal(callback.connections, 0);

  await automation.stops('condition-failed', /notify must be on/, { ...note, notify });
  await poster(gateway, tracker, 'tracker-automation', '/v2/webhooks').stops('path-not-allowed', /./, { url: notify });

  callback.handler = redirect;
  const followed = await curl(gateway, ['--location', '--json', JSON.stringify(note), notify]);
  assert.equal(followed.reason, 'address-not-allowed');
  assert.equal(callback.take()[0].headers.authorization, undefined);

  tracker.handler = redirect;
  const denied = await automation.send(note, {}, '');
  assert.deepEqual([denied.reason, denied.json().sent, denied.headers.location], ['redirect-denied', true, undefined]);
  assert.equal(internal.connections, 0);
});
