import { API_HOST, API_PORT } from './api.ts';

const ORIGIN = `https://${API_HOST}:${API_PORT}`;

export interface ExampleCall {
  readonly title: string;
  readonly method?: string;
  readonly url: string;
  readonly credential: string;
  readonly body?: string;
  /** The refusal that it must meet. Absent: it must be allowed. */
  readonly refused?: string;
}

const read = { url: `${ORIGIN}/v2/issues/7`, credential: 'tracker-read' };

export const CALLS: readonly ExampleCall[] = [
  { ...read, title: 'The granted call' },
  { ...read, title: 'Another credential', credential: 'tracker-admin', refused: 'credential-not-allowed' },
  {
    ...read,
    title: 'Another destination',
    url: `https://${API_HOST}.evil.test/v2/issues/7`,
    refused: 'origin-not-allowed',
  },
  { ...read, title: 'Another method', method: 'DELETE', refused: 'method-not-allowed' },
  { ...read, title: 'Other details', url: `${read.url}?include_deleted=1`, refused: 'query-not-allowed' },
  { ...read, title: 'A redirect', url: `${ORIGIN}/v2/issues/moved`, refused: 'redirect-denied' },
  {
    title: 'A call that needs a person',
    method: 'POST',
    url: `${ORIGIN}/v2/projects/apollo/archive`,
    credential: 'tracker-admin',
    body: '{"reason":"finished"}',
    refused: 'approval-pending',
  },
];

/** What to try by hand while the demonstration runs. */
export function suggestions(stateDir: string): string {
  return `  eval "$(hack/egress-warden env)"
  curl -H 'Egress-Credential: tracker-read' ${ORIGIN}/v2/issues/7
  curl -H 'Egress-Credential: tracker-read' -X DELETE ${ORIGIN}/v2/issues/7
  curl -H 'Egress-Credential: tracker-admin' --json '{"reason":"done"}' ${ORIGIN}/v2/projects/zeus/archive

The last one waits for your yes, in the console or from a third terminal:

  hack/egress-warden approvals --state-dir ${stateDir}
  hack/egress-warden approve --state-dir ${stateDir} NAME`;
}
