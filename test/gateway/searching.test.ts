// A large body is joined, hashed, decoded and searched in turns, within its pod's share of memory.
import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { zstdCompressSync } from 'node:zlib';
import { Budget } from '../../src/gateway/budget.ts';
import { Intake, JOINED_AT_ONCE_BYTES } from '../../src/gateway/intake.ts';
import { OverrideSearch } from '../../src/gateway/override-search.ts';
import { holdForRules } from '../../src/gateway/reading.ts';
import { MAX_SEARCHED_BYTES, SEARCH_SLICE_BYTES } from '../../src/policy/body/limits.ts';
import { sha256 } from '../../src/policy/digest.ts';
import { form, named, part, PARTS } from '../body/overrides.ts';
import { allowed, judging, refused } from '../body/rule.ts';
import { grant, headOf, policyOf } from '../policy/judging.ts';

const PIECE_BYTES = 16 * 1024;
const body = { multipart: { fields: ['file'] }, maxBytes: 4 * JOINED_AT_ONCE_BYTES };

/** `onTurn` is told of each piece of work that waits for the pod's turn. */
function holding(text: string, onTurn: (intake: Intake) => void) {
  const bytes = Buffer.from(text);
  const pieces = [];
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) pieces.push(bytes.subarray(at, at + PIECE_BYTES));
  const account = new Budget(2 ** 28).accountOf('pod');
  const intake = new Intake(() => Readable.from(pieces), bytes.length, account);
  account.turns.run = (work) => (onTurn(intake), work());
  const request = { method: 'POST', headers: { 'content-type': PARTS }, body: text };
  const head = headOf(policyOf([grant('p', { methods: ['POST'], body })]), '/', request);
  return { bytes, intake, account, held: holdForRules(intake, head) };
}

const LARGE = form(part(named('file'), '\r\n--edg'.repeat(JOINED_AT_ONCE_BYTES / 4)), part(named('other')));

test('a large form is read a slice to a turn, which leaves nothing for the judgement to search or hash', async () => {
  let turns = 0;
  const { bytes, intake, held } = holding(LARGE, () => turns++);
  assert.equal(await held, undefined);
  assert.deepEqual([intake.found.names, intake.hash], [['file', 'other'], sha256(bytes)]);
  assert.ok(intake.bytes.equals(bytes));
  assert.ok(turns > bytes.length / PIECE_BYTES + (2 * bytes.length) / SEARCH_SLICE_BYTES - 2, `${turns}`);
});

test('that work ends with the call', async () => {
  for (const last of [3, 130]) {
    let turns = 0;
    const { account, held } = holding(LARGE, (intake) => ++turns === last && intake.release());
    assert.deepEqual([(await held)?.reason, turns, account.held], ['client-gone', last, 0]);
  }
});

test('a boundary is found wherever a slice cuts it', () => {
  const judge = judging({ body });
  for (let length = SEARCH_SLICE_BYTES - 80; length < SEARCH_SLICE_BYTES; length++) {
    const filler = 'a'.repeat(length);
    allowed(judge(form(part(named('file'), filler), part(named('file'))), { type: PARTS }));
    refused(judge(form(part(named('file'), `${filler}--edge`)), { type: PARTS }), 'body-malformed');
  }
});

test("what a compressed POST decodes to is limited, and only its decoder's window is counted", async () => {
  const frame = zstdCompressSync(Buffer.alloc(MAX_SEARCHED_BYTES / 64, 'a'));
  const searching = (budgetBytes: number) => {
    const intake = new Intake(assert.fail, undefined, new Budget(budgetBytes).accountOf('pod'));
    const headers = ['content-type', 'application/json', 'content-encoding', 'zstd'];
    return new OverrideSearch(intake, { headers } as any);
  };
  const search = searching(32 << 20);
  for (let count = 0; count < 64; count++) assert.equal(await search.vet(frame), undefined);
  assert.equal((await search.vet(zstdCompressSync('a')))?.reason, 'body-too-large');
  assert.equal((await searching(4 << 20).vet(frame))?.reason, 'agent-limit');
});
