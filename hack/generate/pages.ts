import { REASONS } from '../../src/api/reasons.ts';
import {
  BASELINE_HEADERS,
  FORBIDDEN_HEADERS,
  HOP_HEADERS,
  SIGV4_HEADERS,
  TELEMETRY_HEADERS,
} from '../../src/policy/header-lists.ts';

const NOTICE = '<!-- Written by `npm run generate`. Do not edit. -->';

export function reasonsPage(): string {
  const rows = Object.entries(REASONS).map(
    ([reason, { status, coordinate, outcome, hint }]) =>
      `| \`${reason}\` | ${status} | ${coordinate} | ${outcome} | ${hint} |`,
  );
  return `${NOTICE}
# Reasons

One closed set names why a call stopped, in [refusals](agents.md#refusals), [records](audit.md) and
[metrics](metrics.md). \`credential-required\` is a 401 when git has to be asked for its password. 499 is never sent.

| Reason | Status | What failed | Outcome | What to do |
| --- | --- | --- | --- | --- |
${rows.join('\n')}
`;
}

export function headersPage(): string {
  const list = (names: Iterable<string>): string => [...names].map((name) => `\`${name}\``).join(', ');
  return `${NOTICE}
# Headers

A request header that is in none of these lists is refused unless the rule has it under \`headers.allow\` or
\`headers.drop\`, since dropping an account or dry-run header in silence would change what the call does. The refusal names
every offender. \`headers.deny\` overrides the baseline. A final \`*\` is a prefix, and the narrower of \`allow\` and \`drop\`
wins.

| List | Fate | Names |
| --- | --- | --- |
| Baseline | Forwarded | ${list(BASELINE_HEADERS)} |
| Ranges | Forwarded without a credential. With one, a range could fetch an echoed secret in pieces | \`range\` |
| Signing | Forwarded with an \`awsSigV4\` credential | ${list(SIGV4_HEADERS)} |
| Telemetry | Dropped unless allowed | ${list(TELEMETRY_HEADERS)} |
| Keys | Refused unless the rule sets \`agentCredentials\` or \`cookies\` | \`authorization\`, \`cookie\` |
| Overrides | Refused even under \`"*"\`, also when spelt with \`_\` or \`.\` | ${list(FORBIDDEN_HEADERS)} |
| One hop's | Written anew by the gateway | ${list([...HOP_HEADERS, 'host', 'content-length', 'expect'])} |

## What the gateway changes

Path, query and body pass byte for byte. Of headers, besides the fates above:

- Names are lower-cased. A repeated request header is joined into one, and so is a repeated response header over HTTP/2,
  but for \`set-cookie\`.
- Blanks around a value are taken off. Over HTTP/2, a header with a character that HTTP does not allow is left out before
  the gateway sees it, so it is neither judged nor sent.
- \`egress-*\` is removed in both directions, so an upstream cannot forge a refusal. \`alt-svc\` is removed from answers.
- \`connection\` removes no other header. \`te\` keeps only \`trailers\`. Request trailers are not forwarded.
- With a credential, \`accept-encoding\` keeps only gzip, deflate, br and zstd, \`grpc-accept-encoding\` becomes
  \`identity\` and \`sec-websocket-extensions\` is dropped, so that the [response guard](secrets.md) can read the answer.
`;
}
