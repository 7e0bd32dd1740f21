import assert from 'node:assert/strict';
import { Writable } from 'node:stream';
import { test } from 'node:test';
import { Batcher, MAX_BACKLOG_LENGTH } from '../../src/audit/batcher.ts';
import { EventStream, MAX_EVENT_BACKLOG_BYTES } from '../../src/audit/event-stream.ts';
import { eventually } from '../support/eventually.ts';
import { memoryLog } from './logs.ts';

test('while writes fail, decisions are refused and outcomes wait up to a limit; then the gap is on record', async () => {
  let full = true;
  let written = '';
  const append = (lines: string) => {
    if (full) throw new Error('ENOSPC');
    written += lines;
  };
  const log = memoryLog();
  const batcher = new Batcher({ append, sync: async () => {} }, log);
  assert.equal((await batcher.decide('"refused"\n', false))?.reason, 'audit-unavailable');
  const line = `"${'x'.repeat(1021)}"\n`;
  for (let made = 0; made < MAX_BACKLOG_LENGTH / line.length; made++) batcher.add(line);
  batcher.flush();
  assert.deepEqual([batcher.backlogLength, batcher.lost, batcher.failing], [MAX_BACKLOG_LENGTH, 0, true]);
  batcher.add(line);
  batcher.flush();
  assert.deepEqual([batcher.backlogLength, batcher.lost], [MAX_BACKLOG_LENGTH, 1]);

  full = false;
  assert.equal(await batcher.decide('"allowed"\n', true), undefined);
  const [outage, ...rest] = written
    .slice(MAX_BACKLOG_LENGTH)
    .trim()
    .split('\n')
    .map((text) => JSON.parse(text));
  assert.deepEqual([outage.type, outage.error, outage.lost, rest], ['outage', 'ENOSPC', 1, ['allowed']]);
  assert.deepEqual(
    [batcher.backlogLength, batcher.failing, log.lines.map(({ level }) => level)],
    [0, false, ['error', 'info']],
  );
});

test('a blocked reader costs bounded memory, is logged once, and is told how much it missed', async () => {
  const received: string[] = [];
  const out = new Writable({
    write(chunk, _, done) {
      received.push(...`${chunk}`.trim().split('\n'));
      done();
    },
  });
  const log = memoryLog();
  const events = new EventStream(out, log);
  const fill = () => {
    for (let made = 0; made < MAX_EVENT_BACKLOG_BYTES / 1024; made++) events.add(`"${'x'.repeat(1021)}"`);
    events.flush();
  };
  out.cork();
  fill();
  assert.equal(events.dropped, 0);
  fill();
  assert.ok(events.dropped > 8000 && events.backlogBytes < MAX_EVENT_BACKLOG_BYTES + 128 * 1024);
  out.uncork();
  await eventually(() => events.backlogBytes === 0);
  events.add('"later\u009b\u202e"');
  await events.close();
  const [notice, later] = received
    .filter(Boolean)
    .slice(-2)
    .map((line) => JSON.parse(line));
  assert.deepEqual([notice.event, notice.events, later], ['dropped', events.dropped, 'later\u009b\u202e']);
  assert.doesNotMatch(received.join(), /[^ -~]/);
  assert.equal(received.filter((line) => line.startsWith('"x')).length + events.dropped, 2 * 8192);
  assert.deepEqual(
    log.lines.map(({ level }) => level),
    ['error', 'info'],
  );
});
