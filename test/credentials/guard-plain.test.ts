import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { Refusal } from '../../src/api/refusal.ts';
import { Secrets } from '../../src/credentials/secrets.ts';
import { keyLines, MIN_MASKED_BYTES } from '../../src/credentials/spellings.ts';
import { Budget } from '../../src/gateway/budget.ts';
import { Footprint } from '../../src/gateway/guard/footprint.ts';
import { PAUSE_MS } from '../../src/gateway/guard/plain-body.ts';
import { MAX_WAITING_PIECES, maskFrames } from '../../src/gateway/guard/websocket.ts';
import { cutAt, frame, guarded, runs } from './guarded.ts';

const SECRET = 'sk-live-0123456789abcdef';
const MASKED = '*'.repeat(SECRET.length);

/** The slow and obvious way. */
function maskAll(text: string, secrets: string[]): string {
  const masked = text.split('');
  for (const secret of secrets) {
    for (let at = text.indexOf(secret); at !== -1; at = text.indexOf(secret, at + 1)) {
      masked.fill('*', at, at + secret.length);
    }
  }
  return masked.join('');
}

/** Two letters, so that secrets overlap, nest and nearly match. */
const word = (minLength: number, maxLength: number) =>
  fc.string({ unit: fc.constantFrom('a', 'b'), minLength, maxLength, size: 'max' });
const echoes = fc
  .tuple(
    fc.array(word(MIN_MASKED_BYTES, 90), { minLength: 1, maxLength: 3 }),
    fc.array(fc.tuple(fc.nat(), fc.oneof(fc.constant(90), fc.nat(90)), fc.oneof(word(0, 9), fc.constant('\n')))),
  )
  .map(([secrets, parts]) => ({
    secrets,
    text: parts.map(([which, length, filler]) => secrets[which % secrets.length].slice(0, length) + filler).join(''),
  }));
const cuts = fc.array(fc.nat(), { maxLength: 30, size: 'max' });

test('every occurrence is masked and nothing else is, with the chunks cut where they were', async () => {
  const property = fc.asyncProperty(echoes, cuts, fc.boolean(), async ({ secrets, text }, places, declared) => {
    const { answer, seen } = guarded(secrets);
    const chunks = cutAt(Buffer.from(text), places);
    assert.equal(await answer(declared ? ['content-length', `${text.length}`] : [], chunks), undefined);
    assert.equal(String(seen.body), maskAll(text, secrets));
    assert.deepEqual(
      seen.chunks.map(({ length }) => length),
      chunks.map(({ length }) => length),
    );
    assert.equal(Secrets.of(secrets).maskText(text), maskAll(text, secrets));
  });
  await fc.assert(property, runs(1000));
});

test('a WebSocket message is masked across fragments and pings, and its frames are kept', async () => {
  const property = fc.property(echoes, cuts, cuts, fc.boolean(), ({ secrets, text }, fragments, places, pings) => {
    const framed = (payload: string, ping: string) =>
      Buffer.concat(
        cutAt(Buffer.from(`${payload}.`), fragments).flatMap((piece, at, all) => [
          frame((at === 0 ? 1 : 0) | (at === all.length - 1 ? 0x80 : 0), piece),
          ...(pings ? [frame(0x89, ping)] : []),
        ]),
      );
    const filter = maskFrames(Secrets.of(secrets), new Footprint(new Budget(2 ** 30).accountOf('pod')));
    const passed = cutAt(framed(text, secrets[0]), places).map((chunk) => filter(chunk) as Buffer);
    assert.deepEqual(Buffer.concat(passed), framed(maskAll(text, secrets), maskAll(secrets[0], secrets)));
  });
  await fc.assert(property, runs(500));
});

test('a secret is masked as servers escape it', async () => {
  const echoed = [
    'p/w+d"<é> =x',
    'p%2Fw%2Bd%22%3C%C3%A9%3E%20%3Dx',
    'p%2fw%2bd%22%3c%c3%a9%3e%20%3dx',
    'p%2Fw%2Bd%22%3C%C3%A9%3E+%3Dx',
    'p%252Fw%252Bd%2522%253C%25C3%25A9%253E%2520%253Dx',
    String.raw`p/w+d\"<é> =x`,
    String.raw`p/w+d\"<\u00e9> =x`,
    String.raw`p\/w+d\"<\u00e9> =x`,
    String.raw`p/w+d\"\u003cé\u003e =x`,
    'p/w+d&quot;&lt;é&gt; =x',
  ];
  const { answer, seen } = guarded([echoed[0]]);
  await answer(['x-echo', Buffer.from(echoed[0]).toString('latin1')], [echoed.join('\n')]);
  const masked = echoed.map((text) => '*'.repeat(Buffer.byteLength(text)));
  assert.deepEqual(String(seen.body).split('\n'), masked);
  assert.deepEqual(seen.head?.headers, ['x-echo', masked[0]]);
});

test('the token in a stored "Scheme token" is masked alone, and a very short value is not masked', async () => {
  const [short, enough] = ['x'.repeat(MIN_MASKED_BYTES - 1), 'y'.repeat(MIN_MASKED_BYTES)];
  const { answer, seen } = guarded([`Token ${SECRET}`, short, enough]);
  await answer([], [`Token ${short} ${enough} ${SECRET}`]);
  assert.equal(String(seen.body), `Token ${short} ${'*'.repeat(enough.length)} ${MASKED}`);
});

test('a status text that is the rest of a secret is left out', () => {
  const passed = (text: string) => {
    const { guard, seen } = guarded([SECRET, 'pass-wörd']);
    guard.start(403, text, []);
    return seen.head?.statusText;
  };
  assert.deepEqual([SECRET, `No ${SECRET}`, 'Not Today'].map(passed), [MASKED, `No ${MASKED}`, 'Not Today']);
  assert.deepEqual([SECRET.slice(1), `${SECRET.slice(-4)} is wrong`, 'No pass-wörd'].map(passed), ['', '', '']);
});

test('an event that ends in a line feed never waits, whatever it holds', () => {
  const { guard, seen } = guarded([SECRET]);
  guard.start(200, 'OK', []);
  guard.write(Buffer.from(`data: ${SECRET.slice(0, -1)}\n\n`));
  assert.equal(String(seen.body), `data: ${SECRET.slice(0, -1)}\n\n`);
});

test('when a stream pauses, up to three bytes of a beginning go ahead, and four do not', (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  for (const [length, atPause, atEnd] of [
    [3, 'key sk-', `key sk-${MASKED.slice(3)}`],
    [4, 'key ', `key ${MASKED}`],
  ] as const) {
    const { guard, seen } = guarded([SECRET]);
    guard.start(200, 'OK', []);
    guard.write(Buffer.from(`key ${SECRET.slice(0, length)}`));
    t.mock.timers.tick(PAUSE_MS);
    assert.equal(String(seen.body), atPause);
    guard.write(Buffer.from(SECRET.slice(length)));
    assert.equal(String(seen.body), atEnd);
  }
});

test('a gRPC message goes as soon as it is whole, wherever its prefix is cut', () => {
  const message = (text: string) => Buffer.concat([Buffer.from([0, 0, 0, 0, text.length]), Buffer.from(text)]);
  const stream = (echo: string) => Buffer.concat([message(''), message(echo), message(SECRET.slice(0, 12))]);
  for (let cut = 0; cut < stream(SECRET).length; cut++) {
    const { guard, seen } = guarded([SECRET]);
    guard.start(200, '', ['content-type', 'application/grpc+proto', 'grpc-encoding', 'identity']);
    for (const chunk of cutAt(stream(SECRET), [cut])) guard.write(chunk);
    assert.deepEqual(seen.body, stream(MASKED));
  }
});

test('cookies are dropped on credentialed calls unless the rule allows them, and masked then', async () => {
  const headers = ['set-cookie', `key=${SECRET}`, `x-${SECRET}`, '1', 'etag', '"1"'];
  const kept = async (...args: Parameters<typeof guarded>) => {
    const { answer, seen } = guarded(...args);
    await answer(headers, []);
    return seen.head?.headers;
  };
  assert.deepEqual(await kept([SECRET]), ['etag', '"1"']);
  assert.deepEqual(await kept([SECRET], { cookies: true }), ['set-cookie', `key=${MASKED}`, 'etag', '"1"']);
  assert.deepEqual(await kept(undefined, { response: { maxBytes: 1 } }), headers);
});

test('response.maxBytes holds for declared, streamed and WebSocket bytes', async () => {
  const limited = (method?: string) => guarded(undefined, { response: { maxBytes: 4 } }, method);
  assert.equal(await limited().answer(['content-length', '4'], ['1234']), undefined);
  assert.equal(await limited('HEAD').answer(['content-length', '5'], []), undefined);
  const [declared, streamed, upgraded] = [limited(), limited(), limited()];
  assert.equal(await declared.answer(['content-length', '5'], ['12345']), 'response-too-large');
  assert.deepEqual([declared.seen.head, declared.seen.chunks], [undefined, []]);
  assert.equal(await streamed.answer([], ['123', '4', '5', '6']), 'response-too-large');
  assert.equal(String(streamed.seen.body), '1234');
  upgraded.guard.upgrade([], new PassThrough().end(frame(0x81, '123')));
  assert.equal((await upgraded.done)?.reason, 'response-too-large');
});

test('response.contentTypes holds for any answer with a body', async () => {
  const typed = () => guarded([SECRET], { response: { contentTypes: ['application/json', 'image/*'] } });
  assert.equal(await typed().answer(['content-type', 'Application/JSON; charset=utf-8'], ['{}']), undefined);
  assert.equal(await typed().answer(['content-type', 'image/png'], ['.']), undefined);
  assert.equal(await typed().answer(['content-type', 'text/html'], [], 304), undefined);
  assert.equal(await typed().answer([], [], 201), undefined);
  for (const headers of [[], ['content-type', SECRET], ['content-type', 'image/png', 'content-type', 'text/html']]) {
    const { answer, seen, done } = typed();
    assert.equal(await answer(headers, ['.']), 'response-type-not-allowed');
    assert.deepEqual(seen.chunks, []);
    assert.ok(!(await done)?.detail.includes(SECRET));
  }
});

test('WebSocket frames that cannot be read stop the call', () => {
  const verdict = (bytes: Buffer) => {
    const passed = maskFrames(Secrets.of([SECRET]), new Footprint(new Budget(2 ** 30).accountOf('pod')))(bytes);
    return passed instanceof Refusal ? passed.reason : undefined;
  };
  const stalled = (count: number) => Buffer.concat([frame(1, 'sk-live'), Buffer.alloc(2 * count)]);
  for (const bytes of [
    frame(0x82, Buffer.alloc(70_000)),
    frame(0x89, 'x'.repeat(125)),
    stalled(MAX_WAITING_PIECES - 1),
  ]) {
    assert.equal(verdict(bytes), undefined);
  }
  const encoded = [frame(0xc1, 'deflated'), Buffer.from([0x81, 0x80, 1, 2, 3, 4]), Buffer.from(SECRET)];
  for (const bytes of [...encoded, frame(0x89, 'x'.repeat(126)), stalled(MAX_WAITING_PIECES)]) {
    assert.equal(verdict(bytes), 'response-unsafe');
  }
});

test('a base64 key is masked as HTML templates escape it, whatever becomes of its padding', () => {
  const secrets = Secrets.of(['dGhpcy9pcytz+Y3JldC90b2tlbg/xZ9Q==']);
  for (const [plus, slash, padding] of [
    ['&#43;', '/', '=='],
    ['&#x2B;', '/', '=='],
    ['+', '&#x2F;', '&#x3D;&#x3D;'],
    ['+', '/', '&#61;&#61;'],
    ['+', '/', ''],
  ]) {
    const key = `dGhpcy9pcytz${plus}Y3JldC90b2tlbg${slash}xZ9Q`;
    assert.equal(secrets.maskText(key + padding).slice(0, key.length), '*'.repeat(key.length));
  }
  assert.equal(Secrets.of(['password=']).maskText('a password'), 'a password');
});

test('of a file that holds a key and its chain, only the key is masked', () => {
  const block = (label: string, line: string) => `-----BEGIN ${label}-----\n${line}\n-----END ${label}-----\n`;
  const [leaf, key, root] = ['L', 'K', 'R'].map((letter) => letter.repeat(64));
  assert.deepEqual(keyLines(block('CERTIFICATE', leaf) + block('PRIVATE KEY', key) + block('CERTIFICATE', root)), [
    key,
  ]);
});

test("frames that wait behind a possible secret count toward the pod's memory", () => {
  const filter = maskFrames(Secrets.of([SECRET]), new Footprint(new Budget(1024 * 1024).accountOf('pod')));
  const empty = Buffer.alloc(2 * 1500);
  assert.ok(Buffer.isBuffer(filter(Buffer.concat([frame(0x01, SECRET.slice(0, 9)), empty]))));
  assert.equal((filter(empty) as any).reason, 'agent-limit');
});
