import assert from 'node:assert/strict';
import { test } from 'node:test';
import { REASONS } from '../../src/api/reasons.ts';
import { STAGED } from './staged-outcomes.ts';

for (const [reason, bringAbout] of Object.entries(STAGED)) {
  test(`${reason} leaves one outcome for each call, under the id that its agent was given`, async (t) => {
    const { stage, answers, earlier = [], sent } = await bringAbout(t);
    const sealed = await stage.ended(...earlier, ...answers.map(() => (sent ? `${reason} sent` : reason)));
    const { status, outcome } = REASONS[reason];
    for (const answer of answers) {
      const record = sealed.find(({ callId }) => callId === answer.callId);
      assert.deepEqual([answer.status, answer.reason], [status, reason]);
      assert.deepEqual([record.status, record.reason, record.outcome], [status, reason, outcome]);
    }
  });
}
