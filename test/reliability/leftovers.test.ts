import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { NAMED, trackerPolicy } from '../audit/gateways.ts';
import { http2Session } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { startUpstream } from '../support/upstream.ts';
import { GAUGED, gaugesOf } from './gauges.ts';
import { answerTo, CONDUCTS } from './shop.ts';

const CALLS = 20;
const handler = (request, response) =>
  CONDUCTS[request.url.slice('/ok/'.length)](request, response, answerTo(request.url));
const upstream = await startUpstream({ protocol: 'h2', handler });
const gateway = await startGateway({ manifests: trackerPolicy(upstream.origin), env: GAUGED });
const session = await http2Session(gateway, upstream.origin);
after(() => (session.destroy(), Promise.all([gateway.stop(), upstream.stop()])));

for (const conduct of ['plain', 'large', 'reset', 'cut', 'short', 'long']) {
  test(`a ${conduct} answer over HTTP/2 leaves no idle timer, which would hold its stream for ten minutes`, async () => {
    const before = await gaugesOf(gateway);
    for (let at = 0; at < CALLS; at++) {
      const stream = session.request({ ':path': `/ok/${conduct}`, ...NAMED }).resume();
      await once(stream, 'close').catch(() => {});
    }
    assert.equal(upstream.take().length, CALLS);
    const left = (await gaugesOf(gateway)).longTimers - before.longTimers;
    assert.ok(left < CALLS / 4, `${left} are left`);
  });
}
