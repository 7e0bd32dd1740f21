import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stripVTControlCharacters } from 'node:util';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { approvalSpec, MAX_CARD_FIELDS } from '../../src/api/approval.ts';
import type { Ask } from '../../src/approvals/approver.ts';
import { makeCard, MAX_FIELD_BYTES, MAX_VALUE_LENGTH } from '../../src/approvals/card.ts';
import { MAX_SHOWN_BYTES, requestView } from '../../src/approvals/full-request.ts';
import { legible } from '../../src/approvals/legible.ts';
import { MAX_MESSAGE_LENGTH, slackMessage } from '../../src/approvals/slack-message.ts';
import { questionsOf } from '../../src/approvals/question.ts';
import { cardText, listText } from '../../src/approvals/terminal.ts';
import { viewOf } from '../../src/approvals/view.ts';
import { MAX_EVIDENCE_LENGTH, MAX_SUMMARY_VALUE_LENGTH } from '../../src/policy/body/limits.ts';
import { askFor, ORIGIN, snapshotWith } from './asks.ts';
import { DISGUISES, refund } from './scene.ts';

const URL = `${ORIGIN}/v1/refunds`;
const UNSEEN = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\u2800]|[^\P{Zs} ]|\p{M}{4}/u;
const COLUMNS = 80;

function approvalFor(ask: Ask, last?: any): any {
  const card = approvalSpec.shape.card.parse(makeCard(questionsOf(ask)[0], last, undefined));
  const time = '2030-01-01T00:00:00Z';
  const rest = {
    scope: 'Call',
    agent: ask.agent,
    permission: 'payments',
    rule: 'refund',
    askedAt: time,
    expiresAt: time,
  };
  return {
    metadata: { namespace: 'default', name: 'refund-1' },
    spec: { ...rest, card },
    status: { state: 'Pending' },
  };
}

const cardFor = (ask: Ask, last?: any) => approvalFor(ask, last).spec.card;

/** Holds every form of a card whose request carries `text` in all the places that it can. */
function assertUndisguised(text: string) {
  const encoded = encodeURIComponent(text.slice(0, 300).toWellFormed());
  const ask = askFor(refund(9000, text, text), {
    url: `${URL}?k${encoded.replace(/%0[0-9A-F]|%5[BD]/g, '')}=${encoded}`,
  });
  const view = viewOf(approvalFor(ask), 0);

  for (const screen of [cardText(view, 0, COLUMNS), listText([view], 0, COLUMNS)]) {
    for (const line of stripVTControlCharacters(screen).split('\n')) {
      assert.doesNotMatch(line, UNSEEN);
      assert.ok(Array.from(line).length < COLUMNS, `the terminal would wrap ${line}`);
    }
  }
  const lines = stripVTControlCharacters(cardText(view, 0, COLUMNS)).split('\n');
  assert.equal(lines.filter((line) => /^ {2}Account /.test(line)).length, 1);
  assert.match(lines.join('\n'), /^ {2}Destination +https:\/\/api\.example\.test /m);
  assert.match(lines.join('\n'), /^ {2}body \/amount +9000$/m);

  const message = (slackMessage(view) as any).text;
  const [, inside, ...after] = message.split('```');
  assert.deepEqual(after, ['\nRead it and decide: `egress-warden approve refund-1`']);
  assert.doesNotMatch(inside, /[<>`]|&(?!amp;|lt;|gt;)|@(everyone|here|channel)\b/);
  assert.doesNotMatch(inside.replaceAll('\n', ''), UNSEEN);
  assert.deepEqual(inside.match(/^(Account|Destination): .*/gm), [
    'Account: acme-production',
    `Destination: ${ORIGIN} (127.0.0.1)`,
  ]);
  assert.ok(message.length <= MAX_MESSAGE_LENGTH);
}

test('markup, escapes, direction marks and padding disguise no card', async () => {
  for (const text of [...DISGUISES, DISGUISES.join('').repeat(40), '&'.repeat(5000), '\nAccount: sandbox']) {
    assertUndisguised(text);
  }
  const piece = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom(...DISGUISES));
  await fc.assert(
    fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => assertUndisguised(pieces.join(''))),
    { seed: 6, numRuns: 100 },
  );
});

test('look-alike letters are spelled out, and honest text in any script is left alone', () => {
  assert.equal(legible('p\u0430ypal.example', 100).text, 'p\\u{430}ypal.example');
  for (const text of ['Привет, Zoë', '東京タワー', 'Ελλάδα', 'नमस्ते']) assert.equal(legible(text, 100).text, text);
  const lookAlike = cardFor(askFor(refund(1), { url: 'https://\u0430pi.example.test/v1/refunds' }));
  assert.equal(lookAlike.origin, 'https://xn--pi-6kc.example.test');
  assert.match(lookAlike.warnings.join(), /may imitate another/);
  assert.deepEqual(cardFor(askFor(refund(1))).warnings, []);
});

test('a long value is shortened openly, keeps its end, and still counts as changed', () => {
  const withNote = (note: string, last?: any) => approvalFor(askFor(refund(1, 'c', note)), last);
  const note = ({ spec }: any) => spec.card.fields.find(({ name }: any) => name === '/note');
  const fits = withNote('n'.repeat(MAX_VALUE_LENGTH - 2));
  assert.deepEqual([note(fits).value.length, fits.spec.card.warnings], [MAX_VALUE_LENGTH, []]);
  assert.match(withNote('n'.repeat(MAX_VALUE_LENGTH - 1)).spec.card.warnings.join(), /shortened/);

  const padded = (middle: string) => `${'a'.repeat(900)}${middle}${'a'.repeat(900)}the end`;
  const first = withNote(padded('1'));
  assert.match(note(first).value, /^"a+ \[…1810 characters in all, #\w+…\] a+the end"$/);
  assert.equal(note(withNote(padded('1'), first)).changed, undefined);
  assert.equal(note(withNote(padded('2'), first)).changed, true);
});

test("a card marks what differs from the rule's last approved call", () => {
  const last = approvalFor(askFor(refund(10, 'cus_1'), { url: `${URL}?dry_run=1` }));
  const card = cardFor(askFor(refund(99, 'cus_1'), { url: `${URL}/re_1`, headers: ['X-Account', 'other'] }), last);
  const changes = card.fields
    .filter(({ changed }: any) => changed)
    .map(({ name, value, was }: any) => [name, was, value]);
  assert.deepEqual(changes, [
    ['/amount', '10', '99'],
    ['x-account', undefined, '"other"'],
    ['dry_run', '"1"', undefined],
  ]);
  assert.equal(card.previous.url, URL);
});

test('a card is capped, says what it left out, and puts evidence first', () => {
  const withQuery = (count: number, value: string) =>
    cardFor(
      askFor(refund(7, 'c', 'n'), {
        url: `${URL}?${Array.from({ length: count }, (_, at) => `p${at}=${value}`).join('&')}`,
      }),
    );
  assert.deepEqual(withQuery(MAX_CARD_FIELDS - 3, 'v').warnings, []);
  assert.match(withQuery(MAX_CARD_FIELDS - 2, 'v').warnings.join(), /^1 more fields/);
  const wide = withQuery(60, 'v'.repeat(290));
  assert.ok(JSON.stringify(wide.fields).length <= MAX_FIELD_BYTES + MAX_CARD_FIELDS + 1);
  assert.deepEqual([wide.fields[0].value, /more fields/.test(wide.warnings.join())], ['7', true]);
});

test("a card holds neither the rest of the body nor the agent's own keys", () => {
  const body = JSON.stringify({ amount: 1, customer: 'c', iban: 'DE89-private' });
  const card = JSON.stringify(cardFor(askFor(body, { headers: ['Cookie', 'session=private'] })));
  assert.doesNotMatch(card, /private/);
  assert.match(card, /the agent's own, 15 characters/);

  const snapshot = snapshotWith({ headers: { allow: ['X-Api-Key'] }, query: { allow: ['*'] } });
  const url = `${URL}?access_token=private&token=USDC`;
  const { fields } = cardFor(askFor(body, { snapshot, url, headers: ['X-Api-Key', 'private-too'] }));
  assert.deepEqual(
    fields.filter((field) => field.in !== 'body').map(({ name, value }) => [name, JSON.parse(value)]),
    [
      ['access_token', "(the agent's own, 7 characters)"],
      ['token', 'USDC'],
      ['x-api-key', "(the agent's own, 11 characters)"],
    ],
  );
});

test('a card warns of a query value that servers read in different ways', () => {
  const cardWith = (query: string) => cardFor(askFor(refund(7, 'c', 'n'), { url: `${URL}?${query}` }));
  assert.deepEqual(cardWith('to=caf%C3%A9').warnings, []);
  const { warnings, fields } = cardWith('to=caf%E9');
  assert.match(warnings.join(), /^The query is badly encoded/);
  assert.equal(fields.at(-1).value, '"caf%E9"');
});

test('the full request shows text, decodes it if need be, dumps binary and says where it stops', () => {
  const shown = (body: Buffer, headers: [string, string][] = []) =>
    requestView({ digest: '', method: 'PUT', url: URL, headers, bodyBytes: body.length, body });
  assert.deepEqual(shown(Buffer.from('a\u001b[2J\nb')), { lines: [`PUT ${URL}`, '', 'a\\u{1b}[2J', 'b'], notes: [] });
  const zipped = shown(gzipSync('plain'), [['content-encoding', 'gzip']]);
  assert.deepEqual([zipped.lines.at(-1), zipped.notes], ['plain', ['The body is shown decoded from gzip.']]);
  assert.match(shown(Buffer.from([0, 0xff, 0x41])).lines.at(-1)!, /^00 ff 41 +\.\.A$/);
  assert.deepEqual(shown(Buffer.alloc(MAX_SHOWN_BYTES, 'a b ')).notes, []);
  assert.match(shown(Buffer.alloc(MAX_SHOWN_BYTES + 1, 'a b ')).notes.join(), /Only the first/);
});

test('what the policy cut before the card was made is not passed off as whole, or as unchanged', () => {
  const snapshot = snapshotWith({ evidence: undefined });
  const warnings = (length: number) => cardFor(askFor(refund(1, 'c'.repeat(length)), { snapshot })).warnings;
  assert.deepEqual(warnings(MAX_SUMMARY_VALUE_LENGTH), []);
  assert.match(warnings(MAX_SUMMARY_VALUE_LENGTH + 1).join(), /shortened/);

  const ending = (end: string, last?: any) =>
    approvalFor(askFor(refund(1, 'c', 'n'.repeat(MAX_EVIDENCE_LENGTH) + end)), last);
  const changed = (end: string) => ending(end, ending('a')).spec.card.fields.at(-1).changed;
  assert.deepEqual([changed('a'), changed('b')], [undefined, true]);
});
