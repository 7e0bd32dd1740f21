import assert from 'node:assert/strict';
import { test } from 'node:test';
import { verifyLog } from '../../src/audit/verify.ts';
import { folderOf, keptAlive, sealedIn, startSealed, trackerPolicy } from '../audit/gateways.ts';
import { headsIn } from '../audit/logs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';

const KILLS = Number(process.env.AUDIT_KILLS ?? 100);
const LANES = 8;
const MAX_CALLS_PER_LANE = 1000;

test(`after each of ${KILLS} SIGKILLs under load the chain verifies, and all that was sent has its decision`, async (t) => {
  const upstream = await startUpstream({ early: true });
  t.after(() => upstream.stop());
  const options = { manifests: trackerPolicy(upstream.origin), stateDir: scratchDir() };
  const heads = [];
  for (let round = 0; round < KILLS; round++) {
    const gateway = await startSealed(options);
    // The kill comes from the upstream, the instant that it sees a request: the narrowest gap that a record can have.
    let left = 1 + ((round * 37) % 150);
    upstream.handler = (_, response) => (--left === 0 ? gateway.stop() : response.end('ok'));
    const lanes = await Promise.all(Array.from({ length: LANES }, () => keptAlive(gateway, upstream.origin)));
    await Promise.allSettled(
      lanes.map(async ({ send }, lane) => {
        for (let turn = 0; turn < MAX_CALLS_PER_LANE; turn++)
          await send(lane % 4 === 0 ? 'POST' : 'GET', `/ok/${round}/${lane}/${turn}`);
      }),
    );
    await gateway.stop();
    assert.ok(left <= 0, 'the gateway was killed under load');
    heads.push(...headsIn(gateway.events));
    assert.equal(verifyLog(folderOf(options), heads).crashes, round);
    const decided = new Set((await sealedIn(options)).flatMap(({ decided, path }) => (decided ? path : [])));
    assert.deepEqual(
      upstream.requests.filter(({ url }) => !decided.has(url)),
      [],
    );
  }
  await (await startSealed(options)).stop('SIGTERM');
  const { crashes, unsignedRecords } = verifyLog(folderOf(options), heads);
  assert.deepEqual([crashes, unsignedRecords], [KILLS, 0]);
  t.diagnostic(`${upstream.requests.length} requests reached the upstream`);
});
