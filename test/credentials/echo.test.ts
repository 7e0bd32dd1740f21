import assert from 'node:assert/strict';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { after, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import * as fc from 'fast-check';
import { HARMLESS_BYTES } from '../../src/gateway/guard/scanner.ts';
import { http2Session, openRequest, request, tunnel } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { startUpstream } from '../support/upstream.ts';
import { CODINGS, type Coding, cutAt, frame, packInPieces, runs, unpackPart } from './guarded.ts';
import { everyKind, naming } from './kinds.ts';

const [upstream, h2, issuer] = await Promise.all([startUpstream(), startUpstream({ protocol: 'h2' }), startUpstream()]);
const rule = { websocket: true, redirects: 'Reauthorize' };
const { kinds, values, manifests, issue } = await everyKind([upstream.origin, h2.origin], issuer.origin, rule);
issuer.handler = issue;
const gateway = await startGateway({ manifests });
after(() => Promise.all([gateway, upstream, h2, issuer].map((each) => each.stop())));

const PLACES = ['status', 'header', 'interim', 'redirect', 'trailer', 'sized', 'chunked', 'websocket'] as const;
type Place = (typeof PLACES)[number] | Coding;

/** The secret as the upstream received it. */
function asSent({ headers, url }: IncomingMessage): string | undefined {
  return (
    headers.authorization?.split(/ |Signature=/).at(-1) ?? headers['x-api-key']?.toString() ?? url?.split('key=')[1]
  );
}

const head = (status: string, ...lines: string[]) => Buffer.from([`HTTP/1.1 ${status}`, ...lines, '', ''].join('\r\n'));
const chunk = (bytes: Buffer) => [Buffer.from(`${bytes.length.toString(16)}\r\n`), bytes, Buffer.from('\r\n')];

/** An answer with `text` in `place`, as it goes on the wire, and its body. */
function answerWith(place: Place, text: string, cuts: number[]): { wire: Buffer[]; body: Buffer } {
  const plain = Buffer.from(`[${text}]`);
  const [close, chunked, none] = ['connection: close', 'transfer-encoding: chunked', Buffer.alloc(0)];
  const empty = [close, 'content-length: 0'];
  switch (place) {
    case 'status':
      return { wire: [head(`403 [${text}]`, ...empty)], body: none };
    case 'header':
      return { wire: [head('200 OK', `x-echo: [${text}]`, ...empty)], body: none };
    case 'interim':
      return {
        wire: [head('103 Early Hints', 'link: </a>; rel=preload', `x-echo: [${text}]`), head('200 OK', ...empty)],
        body: none,
      };
    case 'redirect':
      return { wire: [head('302 Found', `location: /next?was=[${text}]`, ...empty)], body: none };
    case 'trailer':
      return {
        wire: [head('200 OK', close, chunked), Buffer.from(`1\r\n.\r\n0\r\nx-echo: [${text}]\r\n\r\n`)],
        body: none,
      };
    case 'sized':
      return { wire: [head('200 OK', close, `content-length: ${plain.length}`), plain], body: plain };
    case 'chunked':
      return { wire: [head('200 OK', close, chunked), ...[...cutAt(plain, cuts), none].flatMap(chunk)], body: plain };
    case 'websocket': {
      const frames = cutAt(plain, cuts).map((piece, at) => frame(at === 0 ? 1 : 0, piece));
      return {
        wire: [head('101 OK', 'connection: upgrade', 'upgrade: websocket'), ...frames, frame(0x80, '')],
        body: plain,
      };
    }
    default: {
      const body = CODINGS[place].pack(plain);
      return {
        wire: [head('200 OK', close, `content-encoding: ${place}`, `content-length: ${body.length}`), body],
        body,
      };
    }
  }
}

function payloadOf(frames: Buffer): Buffer {
  if (frames.length === 0) return frames;
  const [start, length] = frames[1] === 126 ? [4, frames.readUInt16BE(2)] : [2, frames[1]];
  return Buffer.concat([frames.subarray(start, start + length), payloadOf(frames.subarray(start + length))]);
}

function unchunk(bytes: Buffer): Buffer {
  const [start, length] = [bytes.indexOf('\r\n') + 2, Number.parseInt(String(bytes.subarray(0, 9)), 16)];
  return length
    ? Buffer.concat([bytes.subarray(start, start + length), unchunk(bytes.subarray(start + length + 2))])
    : Buffer.alloc(0);
}

/** Every byte that the agent receives while the upstream writes `choose`'s text in `place`, cut at `cuts`. */
async function exchange(kind: string, place: Place, cuts: number[], choose: (request: IncomingMessage) => string) {
  let [text, sent] = ['', Buffer.alloc(0) as Buffer];
  const respond = async (incoming: IncomingMessage, socket: Socket) => {
    const { wire, body } = answerWith(place, (text = choose(incoming)), cuts);
    const whole = Buffer.concat(wire);
    sent = body;
    socket.on('error', () => {}).setNoDelay();
    // Counted from the end, where the echo is.
    for (const piece of cutAt(
      whole,
      cuts.map((cut) => whole.length - (cut % (text.length + 30)) + whole.length + 1),
    )) {
      socket.write(piece);
      await setTimeout(1);
    }
    socket.end();
  };
  upstream.handler = (incoming) => respond(incoming, incoming.socket);
  upstream.server.removeAllListeners('upgrade').on('upgrade', respond);
  const socket = await tunnel(gateway, upstream.origin);
  const upgrade = [
    'connection: upgrade',
    'upgrade: websocket',
    'sec-websocket-version: 13',
    `sec-websocket-key: ${btoa('sixteen bytes ok')}`,
  ];
  const lines = [`host: ${new URL(upstream.origin).host}`, `egress-credential: ${kind}`];
  socket.write(
    ['GET /echo HTTP/1.1', ...lines, ...(place === 'websocket' ? upgrade : ['connection: close']), '', ''].join('\r\n'),
  );
  const received: Buffer[] = [];
  await new Promise((closed) =>
    socket
      .on('data', (bytes) => received.push(bytes))
      .on('error', () => {})
      .on('close', closed),
  );
  const all = Buffer.concat(received);
  const rest = all.subarray(all.indexOf('\r\n\r\n') + 4);
  const body = place === 'chunked' ? unchunk(rest) : place === 'websocket' ? payloadOf(rest) : rest;
  return { all, body, text, sent };
}

const cutLists = fc.array(fc.nat(), { maxLength: 3 });
const compressed = (place: Place): place is Coding => place in CODINGS;

for (const [kind, [, secrets]] of Object.entries(kinds)) {
  const places = [...PLACES, ...Object.keys(CODINGS)] as Place[];
  const secretFor = (incoming: IncomingMessage, which: number) =>
    [asSent(incoming), ...secrets][which % (secrets.length + 1)] ?? secrets[0];
  /** Each place once, and then places at random. */
  const options = { ...runs(places.length + 4), examples: places.map((place, at) => [place, [at * 3, 17], at]) as any };
  const inputs = [fc.constantFrom(...places), cutLists, fc.nat()] as const;

  test(`${kind}: an echo never arrives, and a plain one arrives masked and complete`, async () => {
    const property = fc.asyncProperty(...inputs, async (place, cuts, which) => {
      const { all, body, text, sent } = await exchange(kind, place, cuts, (incoming) => secretFor(incoming, which));
      assert.ok(text !== '' && !all.includes(text));
      if (compressed(place)) {
        assert.ok(body.length < sent.length);
        assert.ok((await unpackPart(place, body)).length <= 1 + HARMLESS_BYTES);
      } else if (place === 'status') {
        // The text may be cut or replaced, but shows no more than the last few bytes.
        assert.match(String(all), /^HTTP\/1.1 403 (?:Forbidden|.{0,3}\]|\[?\*+\])\r\n/);
      } else {
        // The first bytes show only if a loaded machine made the upstream pause after them.
        const masked = new RegExp(`\\[.{${HARMLESS_BYTES}}\\*{${Buffer.byteLength(text) - HARMLESS_BYTES}}\\]`);
        assert.match((sent.length > 0 ? body : all).toString('latin1'), masked);
      }
    });
    await fc.assert(property, options);
  });

  test(`${kind}: an answer that comes close to the secret arrives byte for byte`, async () => {
    const property = fc.asyncProperty(...inputs, async (place, cuts, which) => {
      const near = (incoming: IncomingMessage) => secretFor(incoming, which).slice(0, 19);
      const { all, body, text, sent } = await exchange(kind, place, cuts, near);
      if (sent.length > 0) assert.deepEqual(body, sent);
      // Of a status text that comes in pieces, undici keeps only the last.
      else if (place === 'status' && cuts.length > 0) assert.match(String(all), /^HTTP\/1.1 403 /);
      else assert.ok(all.includes(`[${text}]`), String(all));
    });
    await fc.assert(property, options);
  });
}

for (const coding of [undefined, ...Object.keys(CODINGS)] as (Coding | undefined)[]) {
  test(`each streamed event arrives before the next is sent (${coding ?? 'plain'})`, async () => {
    const events = [
      'data: one\n\n',
      `data: ${values.token.slice(0, 20)}\n\n`,
      'ends like a token: s',
      'data: last\n\n',
    ];
    const chunks = coding ? await packInPieces(coding, events) : events.map((event) => Buffer.from(event));
    let source: any;
    upstream.handler = (_incoming, response) => {
      source = response.writeHead(200, {
        'content-type': 'text/event-stream',
        'content-encoding': coding ?? 'identity',
      });
      response.flushHeaders();
    };
    const received: Buffer[] = [];
    const response = await openRequest(gateway, `${upstream.origin}/events`, naming('bearer'));
    response.on('data', (bytes) => received.push(bytes));
    for (const [at, bytes] of chunks.entries()) {
      source.write(bytes);
      await eventually(() => Buffer.concat(received).equals(Buffer.concat(chunks.slice(0, at + 1))));
    }
    source.end();
    await once(response, 'end');
  });
}

test('over HTTP/2, headers, body and trailers are masked and cookies dropped', async () => {
  h2.handler = ({ headers: { authorization = '' } }, response) => {
    response
      .writeHead(200, { 'x-echo': authorization, 'set-cookie': 'session=1' })
      .addTrailers({ 'x-late': authorization });
    response.end(authorization);
  };
  const session = await http2Session(gateway, h2.origin);
  const stream = session.request({ ':path': '/', ...naming('bearer').headers }).setEncoding('utf8');
  const [[headers], [trailers], body] = await Promise.all([
    once(stream, 'response'),
    once(stream, 'trailers'),
    stream.toArray(),
  ]);
  session.destroy();
  const masked = `Bearer ${'*'.repeat(values.token.length)}`;
  assert.deepEqual(
    [headers['x-echo'], trailers['x-late'], body.join(''), headers['set-cookie']],
    [masked, masked, masked, undefined],
  );
});

test('an unreadable coding is refused in words, and nothing that the gateway prints holds a secret', async () => {
  upstream.handler = (_incoming, response) => response.writeHead(200, { 'content-encoding': values.token }).end('.');
  const refused = await request(gateway, `${upstream.origin}/`, naming('bearer'));
  assert.deepEqual([refused.reason, refused.json().sent], ['response-unsafe', true]);
  await gateway.event(refused.callId!);
  for (const value of Object.values(kinds).flatMap(([, secrets]) => secrets)) {
    assert.ok(!(refused.text + gateway.output()).includes(value));
  }
});

test('a secret that is attached while observing is guarded too', async (t) => {
  const observing = await startGateway({ manifests, args: ['--observe'] });
  t.after(() => observing.stop());
  upstream.handler = ({ headers }, response) => response.end(headers.authorization);
  const { text } = await request(observing, `${upstream.origin}/`, naming('bearer'));
  assert.equal(text, `Bearer ${'*'.repeat(values.token.length)}`);
});
