import assert from 'node:assert/strict';
import { test } from 'node:test';
import { grant, policyOf } from '../policy/judging.ts';

const { judge, verdict } = policyOf([grant('p', {})]);

test("a header that chooses an account, a schema or an effect is refused, however like a client's own it looks", () => {
  for (const name of [
    'Accept-Profile',
    'Content-Profile',
    'Anthropic-Beta',
    'npm-otp',
    'OpenAI-Organization',
    'Prefer',
    'Stripe-Context',
    'X-GitHub-OTP',
  ]) {
    assert.equal(verdict('/', { headers: { [name]: '1' } }), 'header-not-allowed', name);
  }
});

test('a wish not to be tracked, and the mark of a prefetch, reach the upstream', () => {
  const headers = { dnt: '1', 'sec-gpc': '1', 'sec-purpose': 'prefetch' };
  assert.deepEqual(judge('/', { headers: { ...headers, rtt: '50' } }).match.headers, Object.entries(headers).flat());
});
