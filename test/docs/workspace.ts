import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { eventLines, observed } from '../authoring/calls.ts';
import { API, grant, key, rule } from '../authoring/policy.ts';
import { ROOT } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { yamlOf } from './pages.ts';

export const SEALED = join(ROOT, 'test/fixtures/audit-v1');

const inAgents = (object: any) => stringify({ ...object, metadata: { ...object.metadata, namespace: 'agents' } });

/** What the test file in docs/authoring.md is about. */
const refund = rule('refund', 'POST /v1/refunds', {
  headers: { allow: ['Account'] },
  body: { schema: { properties: { charge: { type: 'string' }, amount: { type: 'integer' } } } },
  conditions: [{ expression: 'request.headers.account == "acct_acme"' }],
  rateLimit: { requests: 5000, per: '1h', cost: 'body.amount' },
});
const billing = grant('billing', [refund], { credential: 'billing', subjects: [{ serviceAccount: 'billing' }] });

const triage = { namespace: 'agents', serviceAccount: 'triage', credential: 'agents/tracker' };
const events = eventLines([7, 12].map((id) => observed(`GET /v2/issues/${id}`, triage)));

const description = {
  openapi: '3.1.0',
  info: { title: 'Tracker', version: '2' },
  servers: [{ url: `${API}/v2` }],
  paths: { '/issues': { get: { operationId: 'listIssues', tags: ['issues'], responses: {} } } },
};

const WRITTEN = {
  'policy/credential.yaml': yamlOf('docs/credential.md')[0].replace('2030', '2099'),
  'policy/permission.yaml': yamlOf('docs/permission.md')[0],
  'policy/billing.yaml': [key('billing'), billing].map(inAgents).join('---\n'),
  'tests/billing.yaml': yamlOf('docs/authoring.md')[0],
  'events.jsonl': events,
  'new-events.jsonl': events,
  'tracker.yaml': stringify(description),
};

const COPIED = [
  [join(ROOT, 'examples/tracker.yaml'), ['examples/tracker.yaml']],
  [join(SEALED, 'log'), ['audit', 'logs', '.egress-warden/audit']],
  [join(SEALED, 'identity.txt'), ['audit.key', 'key.txt', '.egress-warden/audit-identity.txt']],
] as const;

/** A new folder with the files that the manual's commands name. */
export function workspace(): string {
  const dir = scratchDir();
  for (const [name, text] of Object.entries(WRITTEN)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
  for (const [from, names] of COPIED) for (const name of names) cpSync(from, join(dir, name), { recursive: true });
  return dir;
}
