// Limits on the sealed log, events, cards and the console, just under and just over.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { test, type TestContext } from 'node:test';
import { makeCard, MAX_FIELD_BYTES } from '../../src/approvals/card.ts';
import { requestView } from '../../src/approvals/full-request.ts';
import { questionsOf } from '../../src/approvals/question.ts';
import { MAX_MESSAGE_LENGTH, slackMessage } from '../../src/approvals/slack-message.ts';
import { EventStream, MAX_EVENT_BACKLOG_BYTES } from '../../src/audit/event-stream.ts';
import { chainFrame, FRAME, LINK_BYTES, listSegments, MAGIC, MAX_PAYLOAD_BYTES } from '../../src/audit/log/format.ts';
import { FrameReader } from '../../src/audit/log/frames.ts';
import { SEGMENT_AGE_MS, SEGMENT_BYTES, SealedLog } from '../../src/audit/sealed-log.ts';
import { verifyLog } from '../../src/audit/verify.ts';
import { Feed, RECENT_CALLS } from '../../src/console/feed.ts';
import { MAX_RECORDED_OPERATIONS } from '../../src/policy/body/limits.ts';
import { recordable } from '../../src/policy/body/operations.ts';
import { maskPath, MAX_ROUTE_LENGTH } from '../../src/policy/mask-path.ts';
import { askFor, ORIGIN } from '../approvals/asks.ts';
import { memoryLog, recipient } from '../audit/logs.ts';
import { stopClock } from '../support/clock.ts';
import { ROOT, run } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';

async function openLog(t: TestContext) {
  const { pass } = stopClock(t);
  const recipients = async () => [recipient];
  const log = await SealedLog.open({ stateDir: scratchDir(), recipients, publish() {}, log: memoryLog() });
  t.after(() => log.close());
  /** Adds one batch, and gives how much the segment grew. */
  function add(length: number) {
    const { size } = log.writer.position;
    log.batcher.add(`${'x'.repeat(length - 1)}\n`);
    log.batcher.flush();
    return log.writer.position.size - size;
  }
  const segments = () => log.maintain().then(() => listSegments(log.writer.folder).length);
  return { log, pass, add, segments };
}

test('the size of a segment', async (t) => {
  const { log, add, segments } = await openLog(t);
  add(1);
  const overhead = add(1) - 1;
  for (let left = 3; left > 0; left--) add(SEGMENT_BYTES / 4);
  add(SEGMENT_BYTES - 1 - log.writer.position.size - overhead);
  assert.equal(log.writer.position.size, SEGMENT_BYTES - 1);
  assert.equal(await segments(), 1);
  add(1);
  assert.equal(await segments(), 2);
  assert.equal(verifyLog(log.writer.folder, []).records, 7);
});

test('the age of a segment, unless it is empty', async (t) => {
  const { pass, add, segments } = await openLog(t);
  add(1);
  const counts = [];
  for (const ms of [SEGMENT_AGE_MS - 1, 1, SEGMENT_AGE_MS]) counts.push(await pass(ms).then(segments));
  assert.deepEqual(counts, [1, 2, 2]);
});

test('the frame that a reader takes', () => {
  const file = join(scratchDir(), 'segment');
  function read(length: number) {
    const frame = chainFrame(Buffer.alloc(LINK_BYTES), FRAME.batch, [Buffer.alloc(length)]);
    writeFileSync(file, Buffer.concat([MAGIC, frame]));
    using reader = new FrameReader(file);
    reader.begin();
    return reader.next() && reader.payload.length;
  }
  assert.equal(read(MAX_PAYLOAD_BYTES), MAX_PAYLOAD_BYTES);
  assert.throws(() => read(MAX_PAYLOAD_BYTES + 1), /byte 54: a frame has a broken header/);
});

test('the events that wait for standard output', () => {
  function dropped(waiting: number) {
    const events = new EventStream(new Writable({ write() {} }), memoryLog());
    for (const line of ['x'.repeat(waiting - 1), '{}']) {
      events.add(line);
      events.flush();
    }
    return events.dropped;
  }
  assert.deepEqual([MAX_EVENT_BACKLOG_BYTES, MAX_EVENT_BACKLOG_BYTES + 1].map(dropped), [0, 1]);
});

test('the log lines that wait for standard error', async () => {
  // The first line is being written while the second waits behind it, and is kept only if both fit.
  async function kept(bytes: number) {
    const script = `const log = (await import('./src/cli/log.ts')).openLog();
      log.info({}, 'x'.repeat(${bytes}));
      log.info({}, 'last');`;
    const { stderr } = await run(process.execPath, ['--input-type=module', '--eval', script], { cwd: ROOT });
    return stderr.includes('last');
  }
  assert.deepEqual(await Promise.all([2 ** 20 - 200, 2 ** 20 - 100].map(kept)), [true, false]);
});

test("an event's path", () => {
  const path = '/a'.repeat(MAX_ROUTE_LENGTH / 2);
  assert.deepEqual([path, `${path}b`].map(maskPath), [path, `${path}…`]);
});

test('the operations in a record', () => {
  const names = Array.from({ length: MAX_RECORDED_OPERATIONS }, (_, at) => `query:a${at}`);
  const recorded = (all: string[]) => recordable(all, () => all);
  assert.deepEqual([recorded(names), recorded([...names, 'query:b'])], [names, [...names, 'more:1']]);
});

test('the earlier calls that a new page of the console is given', async (t) => {
  const { pass } = stopClock(t);
  const feed = new Feed({ onChange() {}, all: () => [] } as any, 'here');
  async function given(ids: number[]) {
    for (const callId of ids) feed.call({ callId } as any);
    await pass(1000);
    const messages = [];
    feed.open({ writeHead() {}, on() {}, write: (text) => messages.push(text) } as any);
    return JSON.parse(/^data: (.*)/m.exec(messages[0])[1]).calls.map(({ callId }) => callId);
  }
  const ids = Array.from({ length: RECENT_CALLS }, (_, at) => at);
  assert.deepEqual(await given(ids), ids);
  assert.deepEqual(await given([RECENT_CALLS]), [...ids.slice(1), RECENT_CALLS]);
});

test('how far a page of the console may fall behind', () => {
  const feed = new Feed({ onChange() {}, all: () => [] } as any, 'here');
  const cut: number[] = [];
  for (const writableLength of [2 ** 24, 2 ** 24 + 1])
    feed.open({ writableLength, writeHead() {}, on() {}, write() {}, destroy: () => cut.push(writableLength) } as any);
  feed.trouble('calls', 'news');
  assert.deepEqual(cut, [2 ** 24 + 1]);
});

function cardFor({ target = '/v1/refunds', summary = 'A refund', addresses = ['127.0.0.1'] }) {
  const [question] = questionsOf({ ...askFor('{}', { url: ORIGIN + target }), addresses });
  return makeCard({ ...question, needs: [{ ...question.needs[0], summary }] }, undefined, undefined);
}

test("a card's sentence, path, names and addresses", () => {
  const word = (length: number) => 'w'.repeat(length);
  for (const [limit, make] of [
    [1200, (length) => ({ summary: word(length) })],
    [600, (length) => ({ target: '/v1/refunds/'.padEnd(length, 'w') })],
    [128, (length) => ({ target: `/v1/refunds?${word(length)}=1` })],
  ] as const) {
    assert.deepEqual(cardFor(make(limit)).warnings, []);
    assert.match(cardFor(make(limit + 1)).warnings.join(), /shortened/);
  }
  const addresses = Array.from({ length: 8 }, (_, at) => `127.0.0.${at}`);
  for (const all of [addresses, [...addresses, '127.0.0.9']])
    assert.deepEqual(cardFor({ addresses: all }).addresses, addresses);
});

test("a card's fields in all", () => {
  const others = Array.from({ length: 50 }, (_, at) => `p${at}=${'v'.repeat(284)}`).join('&');
  const card = (last: number) => cardFor({ target: `/v1/refunds?${others}&last=${'v'.repeat(last)}` });
  const room = card(0).fields.reduce((left, field) => left - JSON.stringify(field).length, MAX_FIELD_BYTES);
  assert.deepEqual(card(room).warnings, []);
  assert.match(card(room + 1).warnings.join(), /^1 more fields/);
});

test('a chat message, and one line of it', () => {
  const rows = (count: number) => Array(count).fill({ label: 'f', text: 't'.repeat(350) });
  const message = (length: number, fields = rows(10)) =>
    (
      slackMessage({
        name: 'n',
        summary: 's'.repeat(length),
        effect: '',
        facts: [],
        warnings: [],
        fields,
      } as any) as any
    ).text;
  const more = '\n[The card has more.]';
  const room = MAX_MESSAGE_LENGTH - more.length - message(0).length;
  assert.deepEqual([message(room).includes(more), message(room + 1).includes(more)], [false, true]);
  assert.deepEqual([message(380, []).includes('[cut]'), message(381, []).includes('[cut]')], [false, true]);
});

test('the binary body that a full request shows', () => {
  const notes = (bodyBytes: number) =>
    requestView({ digest: '', method: 'PUT', url: ORIGIN, headers: [], bodyBytes, body: Buffer.alloc(bodyBytes) })
      .notes;
  assert.deepEqual(notes(2048), []);
  assert.match(notes(2049).join(), /Only the first 2048 of 2049/);
});
