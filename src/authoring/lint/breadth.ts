import type { LabelSelector } from '../../api/fields.ts';
import { quote } from '../../api/text.ts';
import { isSafeMethod } from '../../policy/action.ts';
import { isAnnotation } from '../../policy/body/schema/keywords.ts';
import { headerFate } from '../../policy/headers.ts';
import type { Credential, Permission, Rule } from '../../policy/model.ts';
import { carriesKey } from '../../policy/own-key.ts';
import { type BodyProtocol, bodyProtocol, leadsToApi } from '../routes.ts';
import type { Flag } from './finding.ts';
import { lintFormats } from './formats.ts';

/** A network with a shorter prefix than the largest private range of its family spans several of them. */
const WIDEST_PRIVATE_RANGE = { ipv4: 8, ipv6: 7 } as const;

/** In CEL. */
const STRING = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g;

const CONSTRAINT: Readonly<Record<BodyProtocol, string>> = {
  graphql: 'list root fields under body.graphql',
  mcp: 'list tools under body.mcp',
  git: 'list refs under body.git',
  rpc: 'add body.schema or a condition on body',
};

function writes({ spec }: Rule): boolean {
  return !spec.methods.every(isSafeMethod);
}

/** A person sees every call that the rule allows. */
export function alwaysAsks({ spec: { approval }, permission }: Rule): boolean {
  return (
    permission.spec.exception === true ||
    (approval !== undefined && approval.when === undefined && approval.scope !== 'Session')
  );
}

/** Evidence and summaries read the body too, but refuse nothing. */
export function constrainsBody({ spec: { body, conditions = [] } }: Rule): boolean {
  const listed = body?.graphql ?? body?.mcp ?? body?.git;
  const shaped = Object.keys(body?.schema ?? {}).some((keyword) => keyword !== 'type' && !isAnnotation(keyword));
  return (
    listed !== undefined ||
    shaped ||
    conditions.some(({ expression }) => /(?<![.\w])(?:body|graphql)\b/.test(expression.replace(STRING, '')))
  );
}

function selectsAll(selector: LabelSelector | undefined): boolean {
  return Object.keys(selector?.matchLabels ?? {}).length === 0 && !selector?.matchExpressions?.length;
}

export function lintPermission({ spec, origins, networks, expiresAt }: Permission, now: number, flag: Flag): void {
  for (const [at, { host, text }] of origins.entries()) {
    if (spec.exception) break;
    if (host === '*') {
      flag(
        'any-host',
        ['origins', at],
        `${quote(text)} is any public host, so data can be sent to anybody; list the hosts`,
      );
    } else if (host.startsWith('*.')) {
      const gain = spec.credential === undefined ? 'can be sent data' : 'is sent the credential';
      flag('wildcard-host', ['origins', at], `whoever holds a name under ${quote(host)} ${gain}; list the hosts`);
    }
  }
  const anyName = origins.some(({ host }) => host.startsWith('*'));
  for (const [at, { base, bits, text }] of networks.entries()) {
    if (bits < WIDEST_PRIVATE_RANGE[base.kind()]) {
      flag(
        'wide-network',
        ['networks', at],
        `${quote(text)} turns the address guard off for these origins; list the range that they are in`,
      );
    } else if (anyName) {
      flag(
        'wide-network',
        ['networks', at],
        `with a wildcard origin, whoever holds a name can point it into ${quote(text)}`,
      );
    }
  }
  for (const [at, { serviceAccount, podSelector, namespaceSelector }] of spec.subjects.entries()) {
    if (namespaceSelector && selectsAll(namespaceSelector))
      flag('every-pod', ['subjects', at], 'takes in every namespace');
    else if (serviceAccount === undefined && selectsAll(podSelector)) {
      flag('every-pod', ['subjects', at], 'takes in every pod of the namespace');
    }
  }
  if (now >= expiresAt)
    flag('permission-expired', ['expiresAt'], 'has passed, so this grants nothing; renew or delete it');
}

function lintPaths(rule: Rule, flag: Flag): void {
  const pinned = rule.spec.conditions?.some(({ expression }) => /\brequest\.(?:path|params)\b/.test(expression));
  for (const [at, { text, tail, segments }] of rule.paths.entries()) {
    const namesNothing = segments.every((part) =>
      typeof part === 'string' ? leadsToApi(part) : tail || !part.literals.some(Boolean),
    );
    if (tail && namesNothing) {
      flag(
        'whole-origin',
        ['paths', at],
        `${quote(text)} is every path of the API, those yet to be added too; list the paths in use`,
      );
    }
    if (!writes(rule)) continue;
    const advice = 'list the operations, or ask for approval';
    if (tail) flag('wildcard-write', ['paths', at], `every write under ${quote(text)} is allowed; ${advice}`);
    else if (namesNothing && !pinned && typeof segments.at(-1) === 'object')
      flag('wildcard-write', ['paths', at], `in ${quote(text)} a parameter can name any operation; ${advice}`);
  }
}

function lintBody(rule: Rule, flag: Flag): void {
  const { body, websocket } = rule.spec;
  if (websocket && rule.paths.some(({ text }) => text !== '/' && bodyProtocol(text, []))) {
    flag('unconstrained-body', ['websocket'], 'here each message chooses an operation, and messages are not judged');
  }
  if (!body) return;
  const lists = [
    [['graphql', 'mutations'], body.graphql?.mutations, /^\*$/, 'every mutation'],
    [['mcp', 'tools'], body.mcp?.tools, /^\*$/, 'every tool'],
    [['git', 'refs'], body.git?.refs, /^(?:refs\/(?:heads\/)?)?\*+$/, 'a push to every branch, the default one too'],
  ] as const;
  for (const [field, names, everything, what] of lists) {
    if (names?.some((name) => everything.test(name))) flag('unconstrained-body', ['body', ...field], `allows ${what}`);
  }
  if (constrainsBody(rule)) return;
  const protocol = rule.paths.map(({ text }) => bodyProtocol(text, body.contentTypes ?? [])).find(Boolean);
  if (protocol) {
    flag(
      'unconstrained-body',
      ['body'],
      `here the body chooses the operation, and any body passes; ${CONSTRAINT[protocol]}`,
    );
    return;
  }
  if (!rule.permission.credentialKey || body.multipart) return;
  const takes = (types: RegExp): boolean => rule.body?.contentTypes.some((type) => types.test(type)) === true;
  const cure = takes(/json|urlencoded|\*/) ? 'body.schema or a condition' : takes(/form-data/) && 'body.multipart';
  if (cure) flag('uninspected-body', ['body'], `any fields and values pass; ${cure} would narrow them`);
}

function lintOwnKeys(rule: Rule, credential: Credential | undefined, flag: Flag): void {
  const { query, headers, agentCredentials } = rule.spec;
  const risk = "the agent may bring any key, an outsider's too; move the key into an EgressCredential";
  if (agentCredentials) flag('agent-credentials', ['agentCredentials'], risk);
  for (const name of headers?.allow?.filter(carriesKey) ?? []) {
    if (headerFate(rule.headers, credential, name.toLowerCase()) === 'forward')
      flag('agent-credentials', ['headers', 'allow'], `in ${quote(name)} ${risk}`);
  }
  for (const name of query?.allow?.filter(carriesKey) ?? []) {
    if (name !== credential?.spec.query?.name)
      flag('agent-credentials', ['query', 'allow'], `in ${quote(name)} ${risk}`);
  }
}

export function lintRule(rule: Rule, credential: Credential | undefined, flag: Flag): void {
  const { methods, query, headers } = rule.spec;
  lintOwnKeys(rule, credential, flag);
  lintFormats(rule.spec.body?.schema, ['body', 'schema'], flag);
  if (alwaysAsks(rule)) return;
  if (methods.includes('*'))
    flag('any-method', ['methods'], '"*" takes in DELETE and every other write; list the methods');
  lintPaths(rule, flag);
  if (headers?.allow?.some((name) => /^(?:x-)?\*$/i.test(name))) {
    flag(
      'any-header',
      ['headers', 'allow'],
      'also passes headers that choose another account or operation; list the headers',
    );
  }
  if (query?.allow?.includes('*') ?? query?.deny)
    flag('any-query', ['query'], 'passes parameters that nobody has thought of; query.allow would not');
  lintBody(rule, flag);
}
