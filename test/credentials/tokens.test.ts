import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Refusal } from '../../src/api/refusal.ts';
import { type Attached, Credentials } from '../../src/credentials/attach.ts';
import { DEFAULT_LIFETIME_SECONDS } from '../../src/credentials/oauth2.ts';
import {
  DROP_BURST,
  DROP_INTERVAL_MS,
  FAILURE_BURST,
  FAILURE_INTERVAL_MS,
  MASKED_TOKENS,
  REFRESH_RETRY_MS,
} from '../../src/credentials/token-cache.ts';
import { MAX_SECRET_LENGTH } from '../../src/credentials/values.ts';
import { compileCredential } from '../../src/policy/compile-credential.ts';
import { eventually } from '../support/eventually.ts';
import { credential } from '../support/manifests.ts';

const spec = { tokenUrl: 'https://login.test/token', clientId: 'agent', clientSecret: { name: 'keys', key: 'secret' } };

/** An `oauth2` credential whose clock, Secret and token endpoint the test holds. */
function setUp() {
  const world = {
    time: 0,
    asked: 0,
    data: new Map([['secret', 'CANARY-secret']]) as any,
    answer: (_permit): Response | Refusal =>
      Response.json({ access_token: `token-${world.asked}`, expires_in: '3600' }),
  };
  const tokenFetch = async (permit) => (world.asked++, world.answer(permit));
  const credentials = new Credentials({ secrets: { read: () => world.data }, tokenFetch, now: () => world.time });
  const compiled = compileCredential(credential('c', { origins: ['https://api.test'], oauth2: spec }));
  const base = { credential: compiled, action: { target: '/' }, headers: [], networks: [] };
  const attach = (more = {}) => credentials.attach({ ...base, ...more } as any, undefined, 0);
  const tokenOf = (attached) => attached.outgoing?.headers[1].slice('Bearer '.length) ?? attached.reason;
  return { world, attach, tokenOf, token: async () => tokenOf(await attach()) };
}

test('a token is fetched once for all who wait, and then attached without a promise', async () => {
  const { world, attach, token, tokenOf } = setUp();
  world.data = Promise.resolve(world.data);
  assert.deepEqual(new Set(await Promise.all(Array.from({ length: 50 }, token))), new Set(['token-1']));
  world.data = await world.data;
  assert.deepEqual([tokenOf(attach()), world.asked], ['token-1', 1]);
});

test('it is refreshed early with nobody waiting, and never sent in its last seconds', async () => {
  const { world, attach, token, tokenOf } = setUp();
  await token();
  world.time = 3_269_000;
  assert.deepEqual([tokenOf(attach()), world.asked], ['token-1', 1]);
  world.time = 3_270_000;
  assert.deepEqual([tokenOf(attach()), tokenOf(attach())], ['token-1', 'token-1']);
  await eventually(() => tokenOf(attach()) === 'token-2');
  world.time += 3_570_000;
  assert.deepEqual([await token(), world.asked], ['token-3', 3]);
});

test('while an early refresh fails the token in hand is used, and the endpoint is not pressed', async () => {
  const { world, token } = setUp();
  await token();
  world.answer = () => new Response('', { status: 503 });
  const askedAfterCalls = async (time: number) => {
    world.time = time;
    for (let call = 0; call < 5; call++) {
      assert.equal(await token(), 'token-1');
      await new Promise(setImmediate);
    }
    return world.asked;
  };
  assert.equal(await askedAfterCalls(3_300_000), 2);
  assert.equal(await askedAfterCalls(3_300_000 + REFRESH_RETRY_MS - 1), 2);
  assert.equal(await askedAfterCalls(3_300_000 + REFRESH_RETRY_MS), 3);
  world.time = 3_600_000;
  assert.equal(await token(), 'token-request-failed');
});

test('a 401 drops the token that it was about, a new Secret drops any, and recent ones stay masked', async () => {
  const { world, attach, token } = setUp();
  const first = (await attach()) as Attached;
  first.onUnauthorized!();
  assert.equal(await token(), 'token-2');
  first.onUnauthorized!();
  assert.equal(await token(), 'token-2');
  while (world.asked <= MASKED_TOKENS) {
    ((await attach()) as Attached).onUnauthorized!();
    await attach();
  }
  assert.equal(
    (attach() as Attached).secrets.maskText('token-1 token-2 CANARY-secret'),
    'token-1 ******* *************',
  );
  world.data = new Map([['secret', 'another-secret']]);
  assert.equal(await token(), `token-${MASKED_TOKENS + 2}`);
});

test('endless 401s buy tokens at a bounded pace, and no call is refused for it', async () => {
  const { world, attach, token, tokenOf } = setUp();
  async function provoke(times: number) {
    for (let call = 0; call < times; call++) ((await attach()) as Attached).onUnauthorized!();
    return token();
  }
  assert.equal(await provoke(DROP_BURST), `token-${DROP_BURST + 1}`);
  assert.equal(await provoke(100), `token-${DROP_BURST + 1}`);
  world.time = DROP_INTERVAL_MS - 1;
  assert.equal(tokenOf(attach()), `token-${DROP_BURST + 1}`);
  // The drop was put off, and not forgotten.
  world.time = DROP_INTERVAL_MS;
  assert.equal(await token(), `token-${DROP_BURST + 2}`);
  for (; world.time < 11 * DROP_INTERVAL_MS; world.time += 1000) await provoke(3);
  assert.equal(world.asked, DROP_BURST + 11);
  world.time += 100 * DROP_INTERVAL_MS;
  assert.equal(await provoke(100), `token-${2 * DROP_BURST + 12}`);
});

test('a failing endpoint is asked at a bounded pace, and a new Secret is tried at once', async () => {
  const { world, attach, token } = setUp();
  const issue = world.answer;
  world.answer = () => new Response('', { status: 429 });
  for (let call = 0; call < FAILURE_BURST; call++) await attach();
  assert.equal(world.asked, FAILURE_BURST);
  world.time = FAILURE_INTERVAL_MS - 1;
  const { reason, detail, notes } = (await attach()) as Refusal;
  assert.deepEqual([reason, notes.retryAfterSeconds, world.asked], ['token-request-failed', 1, FAILURE_BURST]);
  assert.match(detail, /status 429/);
  world.time = FAILURE_INTERVAL_MS;
  assert.deepEqual([await token(), await token(), world.asked], [reason, reason, FAILURE_BURST + 1]);
  world.answer = issue;
  world.data = new Map([['secret', 'another-secret']]);
  assert.equal(await token(), `token-${FAILURE_BURST + 2}`);
});

test('a clock that is set back delays a drop, or the next try after a failure, by one interval at most', async () => {
  const { world, attach, token } = setUp();
  const issue = world.answer;
  ((await attach()) as Attached).onUnauthorized!();
  world.answer = () => new Response('', { status: 503 });
  assert.equal(await token(), 'token-request-failed');
  world.answer = issue;
  world.time -= 3_600_000;
  await token();
  world.time += FAILURE_INTERVAL_MS;
  assert.equal(await token(), 'token-3');
  ((await attach()) as Attached).onUnauthorized!();
  world.time += DROP_INTERVAL_MS;
  assert.equal(await token(), 'token-4');
});

test('a token without a lifetime is kept for a short one', async () => {
  const { world, token } = setUp();
  world.answer = () => Response.json({ access_token: `token-${world.asked}` });
  assert.deepEqual([await token(), await token()], ['token-1', 'token-1']);
  world.time = DEFAULT_LIFETIME_SECONDS * 1000;
  assert.equal(await token(), 'token-2');
});

test('a bad answer is a failure that quotes nothing of it, and is not remembered', async () => {
  const { world, attach, token } = setUp();
  for (world.answer of [
    () => Response.json({ error: 'CANARY', access_token: 'CANARY' }, { status: 400 }),
    () => new Response('CANARY', { status: 302 }),
    () => new Response('<CANARY>'),
    () => Response.json(null),
    () => Response.json({ access_token: ['CANARY'] }),
    () => Response.json({ access_token: 'CANARY\r\nx-injected: 1' }),
    () => Response.json({ access_token: 'CANARY', token_type: 'CANARY' }),
    () => Response.json({ access_token: 'x'.repeat(MAX_SECRET_LENGTH + 1) }),
    () => assert.fail('CANARY'),
  ]) {
    const refusal = (await attach()) as Refusal;
    assert.equal(refusal.reason, 'token-request-failed');
    assert.doesNotMatch(refusal.detail, /CANARY/);
  }
  world.answer = () => Response.json({ access_token: 'x'.repeat(MAX_SECRET_LENGTH), token_type: 'bearer' });
  assert.equal((await token()).length, MAX_SECRET_LENGTH);
});

test("a call is not refused for another permission's networks", async () => {
  const { world, attach, tokenOf } = setUp();
  const issue = world.answer;
  world.answer = (permit) => (permit.networks.length > 0 ? issue(permit) : new Refusal('address-not-allowed', ''));
  const both = await Promise.all(
    [attach(), attach({ networks: ['private'] })].map(async (each) => tokenOf(await each)),
  );
  assert.deepEqual(both, ['address-not-allowed', 'token-2']);
});
