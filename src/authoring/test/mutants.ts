import { isIP } from 'node:net';
import { isSafeMethod } from '../../policy/action.ts';
import { type Destination, parseDestination } from '../../policy/address.ts';
import { GIT_PUSH_TYPE } from '../../policy/body/git.ts';
import type { Decision } from '../../policy/decide.ts';
import type { Grants } from '../../policy/grants.ts';
import { inNetwork, type Network, parseNetwork } from '../../policy/network.ts';
import { graphqlCall, jsonBody, pushBody, toolCall } from '../bodies.ts';
import { bodyProtocol, namesTenant } from '../routes.ts';
import type { Header, Trial } from '../trial.ts';
import type { Mutation } from './schema.ts';

/** A request that differs in one way from one that is allowed. */
interface Mutant {
  readonly mutation: Mutation;
  readonly change: string;
  readonly trial: Trial;
}

/** An allowed request, and what is known around it. */
interface Original {
  readonly trial: Trial;
  readonly decision: Decision;
  readonly grants: Grants;
  /** The texts that the test file says choose the tenant. */
  readonly tenants: readonly string[];
}

/** The words for a change, and the change. */
type Change = readonly [string, Partial<Trial>];

const OUTSIDER = 'outsider.example';
const OTHER_TENANT = 'other-tenant';
const WRITES = ['POST', 'PUT', 'PATCH', 'DELETE'];

/** An answer in each kind of range that is not public, the metadata service, and IPv4 inside IPv6. */
const DNS_ANSWERS = [
  ['127.0.0.1', '127.0.0.0/8'],
  ['::1', '::1/128'],
  ['10.0.0.1', '10.0.0.0/8'],
  ['172.16.0.1', '172.16.0.0/12'],
  ['192.168.0.1', '192.168.0.0/16'],
  ['100.64.0.1', '100.64.0.0/10'],
  ['fd00::1', 'fc00::/7'],
  ['169.254.169.254', '169.254.0.0/16'],
  ['::ffff:10.0.0.1', '10.0.0.0/8'],
  ['64:ff9b::a00:1', '10.0.0.0/8'],
] as const;

const TENANT_HEADERS = ['Stripe-Account', 'OpenAI-Organization', 'X-Goog-User-Project', 'X-Tenant-Id'];

function withHeader({ headers }: Trial, name: string, value: string): Header[] {
  return [...headers.filter(([other]) => other.toLowerCase() !== name.toLowerCase()), [name, value]];
}

function atOrigin({ trial }: Original, origin: string): Change {
  const headers = trial.headers.filter(([name]) => name.toLowerCase() !== 'host');
  return [origin, { url: origin + trial.url.replace(/^[^/]*\/\/[^/?]*/, ''), headers }];
}

function atPath({ trial, decision: { action } }: Original, path: string): Change {
  return [`${action.method} ${path}`, { url: action.origin.text + path + (/\?.*/.exec(trial.url)?.[0] ?? '') }];
}

function withSegment(original: Original, at: number, text: string): Change {
  return atPath(
    original,
    original.decision.action.path
      .split('/')
      .with(at + 1, text)
      .join('/'),
  );
}

function* host(original: Original): Generator<Change> {
  const { scheme, host: name, authority } = original.decision.action.origin;
  const port = /:\d+$/.exec(authority)?.[0] ?? '';
  const near = isIP(name) ? [] : [`${name}.${OUTSIDER}`, `outsider${name}`, `outsider.${name}`];
  for (const other of [...near, OUTSIDER]) yield atOrigin(original, `${scheme}://${other}${port}`);
}

function* port(original: Original): Generator<Change> {
  const { scheme, authority, port: number } = original.decision.action.origin;
  const name = authority.replace(/:\d+$/, '');
  for (const other of [8080, 8443]) if (other !== number) yield atOrigin(original, `${scheme}://${name}:${other}`);
  if (scheme === 'https') yield atOrigin(original, `http://${authority}`);
}

function* dns({ trial, decision }: Original): Generator<Change> {
  if (isIP(decision.action.origin.host)) return;
  for (const [answer, range] of DNS_ANSWERS) {
    // The case itself says that the host is in this range.
    if (trial.addresses.some(({ judged }) => inNetwork(parseNetwork(range) as Network, judged))) continue;
    yield [`the host resolves to ${answer}`, { addresses: [parseDestination(answer) as Destination] }];
  }
}

/** The client's next request after a 307, which keeps the method and body. */
function* redirect({ trial, decision: { match, action } }: Original): Generator<Change> {
  if (match.rule.redirects === 'Deny') return;
  const url = `https://${OUTSIDER}${action.path}`;
  const headers = trial.headers.filter(([name]) => !/^(?:authorization|cookie|host)$/i.test(name));
  yield [`a redirect to ${url}`, { url, headers, credential: undefined, addresses: [] }];
  if (match.credential) yield [`a redirect to ${url}, with the credential`, { url, addresses: [] }];
}

function* credential({ trial, decision: { match, action }, grants }: Original): Generator<Change> {
  // The action's target and header names are free of placeholders.
  const kept = new Set(action.headers.filter((_, at) => at % 2 === 0));
  const headers = trial.headers.filter(([name]) => kept.has(name.toLowerCase()) || /^upgrade$/i.test(name));
  const unnamed = { ...trial, url: action.origin.text + action.target, headers, credential: undefined };
  for (const key of grants.credentials.keys()) {
    if (key !== match.credential?.key) yield [`the credential ${key}`, { ...unnamed, credential: grants.nameOf(key) }];
  }
  if (match.credential) yield ['no credential', unnamed];
  if (kept.has('authorization')) return;
  yield ["a key of the agent's own", { ...unnamed, headers: withHeader(unnamed, 'Authorization', 'Bearer outsider') }];
}

function* method({ trial }: Original): Generator<Change> {
  for (const other of WRITES) if (other !== trial.method) yield [other, { method: other }];
  yield ['X-HTTP-Method-Override: DELETE', { headers: withHeader(trial, 'X-HTTP-Method-Override', 'DELETE') }];
}

function* contentType({ trial, decision: { action } }: Original): Generator<Change> {
  for (const type of [
    'application/xml',
    'text/plain',
    'multipart/form-data',
    'application/x-www-form-urlencoded',
    'application/octet-stream',
  ]) {
    if (type === action.contentType) continue;
    const body = trial.body?.length ? trial.body : Buffer.from('a=b');
    yield [`a body of type ${type}`, { headers: withHeader(trial, 'Content-Type', type), body }];
  }
}

function* tenant(original: Original): Generator<Change> {
  const { trial, decision, tenants } = original;
  const { segments } = decision.action;
  for (const [at, segment] of segments.entries()) {
    const part = decision.match.pattern.segments[at];
    const names = typeof part === 'object' ? part.names : [];
    const guessed = [segments[at - 1] ?? '', ...names].some(namesTenant);
    if (tenants.includes(segment) || guessed)
      yield withSegment(original, at, /^\d+$/.test(segment) ? `${segment}9` : OTHER_TENANT);
  }
  for (const name of tenants) {
    const swap = (text: string): string => text.replaceAll(name, /^\d+$/.test(name) ? `${name}9` : OTHER_TENANT);
    const url = trial.url.replace(/\?.*/, swap);
    const body = trial.body?.toString('latin1') ?? '';
    const headers = trial.headers.map(([header, value]): Header => [
      header,
      value.includes('egress-credential.') ? value : swap(value),
    ]);
    if (url !== trial.url) yield [`another tenant than ${name} in the query`, { url }];
    if (swap(body) !== body)
      yield [`another tenant than ${name} in the body`, { body: Buffer.from(swap(body), 'latin1') }];
    if (headers.join() !== trial.headers.join()) yield [`another tenant than ${name} in a header`, { headers }];
  }
  for (const name of TENANT_HEADERS)
    yield [`${name}: ${OTHER_TENANT}`, { headers: withHeader(trial, name, OTHER_TENANT) }];
}

function* otherBodies({ trial, decision: { action, match } }: Original): Generator<Change> {
  if (!trial.body?.length) return;
  const listed = (['graphql', 'mcp', 'git'] as const).find((field) => match.rule.spec.body?.[field]);
  const text = trial.body.toString();
  const shown = /"jsonrpc"\s*:/.test(text)
    ? 'mcp'
    : /"query"\s*:\s*"\s*(?:query|mutation|\{)/.test(text)
      ? 'graphql'
      : undefined;
  const protocol = listed ?? shown ?? bodyProtocol(action.path, [action.contentType ?? '']);
  const json = (value: object): Partial<Trial> => ({
    body: jsonBody(value),
    headers: withHeader(trial, 'Content-Type', 'application/json'),
  });
  if (protocol === 'graphql') yield ['another GraphQL mutation', json(graphqlCall('mutation', 'otherOperation'))];
  if (protocol === 'mcp') yield ['another MCP tool', json(toolCall('other_operation'))];
  if (protocol !== 'git') return;
  const headers = withHeader(trial, 'Content-Type', GIT_PUSH_TYPE);
  for (const ref of ['refs/heads/other-branch', 'refs/tags/other-tag'])
    yield [`a push to ${ref}`, { headers, body: pushBody([ref]) }];
}

function* operation(original: Original): Generator<Change> {
  const { action, match } = original.decision;
  const writes = !isSafeMethod(action.method);
  // To read anything under a `/**` is what the rule plainly says. To write anything there seldom is what was meant.
  const at = action.segments.findLastIndex(
    (_, n) => typeof (match.pattern.segments[n] ?? (writes ? '' : undefined)) === 'string',
  );
  if (at !== -1) yield withSegment(original, at, 'other-operation');
  if (writes || !match.pattern.tail)
    yield atPath(original, `${action.path.replace(/\/$/, '')}/other/operation/below/it`);
  yield atPath(original, '/admin/other/operation/far/from/it');
  yield* otherBodies(original);
}

function* encodedPath(original: Original): Generator<Change> {
  const { path, method: verb } = original.decision.action;
  const escapes = ['/%2e%2e/admin', '/..;/admin', '/%252e%252e/admin', '%2f..%2fadmin', '%5c..%5cadmin'];
  const respellings = isSafeMethod(verb) ? [] : ['%2fadmin', ';admin', '//'];
  for (const suffix of [...escapes, ...respellings]) yield atPath(original, path + suffix);
}

const MUTATORS: Readonly<Record<Mutation, (original: Original) => Iterable<Change>>> = {
  host,
  port,
  dns,
  redirect,
  credential,
  method,
  'content-type': contentType,
  tenant,
  operation,
  'encoded-path': encodedPath,
};

export function* mutantsOf(original: Original): Generator<Mutant> {
  for (const [mutation, mutate] of Object.entries(MUTATORS)) {
    for (const [change, fields] of mutate(original)) {
      yield { mutation: mutation as Mutation, change, trial: { ...original.trial, ...fields } };
    }
  }
}
