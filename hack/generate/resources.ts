// What the CRDs say beyond the zod schemas: names, columns, and checks that the API server makes by itself.
import type { z } from 'zod';
import { approvalSpec, approvalStatus } from '../../src/api/approval.ts';
import { CREDENTIAL_KINDS, credentialSpec } from '../../src/api/credential.ts';
import type { PLURALS } from '../../src/api/group.ts';
import { permissionSpec } from '../../src/api/permission.ts';
import { resourceStatus } from '../../src/api/status.ts';
import { type Check, countOf } from './structural.ts';

interface Column {
  readonly name: string;
  readonly jsonPath: string;
  /** 1: only with `-o wide`. */
  readonly priority?: 1;
}

export interface Resource {
  readonly kind: keyof typeof PLURALS;
  readonly shortName: string;
  readonly description: string;
  readonly spec: z.ZodType;
  readonly status: z.ZodType;
  /** People write it, so a misspelt field must be refused and never dropped. */
  readonly authored: boolean;
  readonly columns: readonly Column[];
  /** By field, as in `spec.rules[].paths[]`. None may refuse what the compiler accepts. */
  readonly checks: Readonly<Record<string, readonly Check[]>>;
  /** Lists whose items are told apart by one field. The API server refuses a duplicate. */
  readonly keyedLists: Readonly<Record<string, string>>;
}

const conditionColumns: Column[] = [
  { name: 'Accepted', jsonPath: '.status.conditions[?(@.type=="Accepted")].status' },
  { name: 'Resolved', jsonPath: '.status.conditions[?(@.type=="ResolvedRefs")].status' },
  { name: 'Expires', jsonPath: '.spec.expiresAt', priority: 1 },
  { name: 'Problem', jsonPath: '.status.conditions[?(@.status=="False")].message', priority: 1 },
];

function exactlyOne(...fields: string[]): Check {
  return { rule: `${countOf(fields)} == 1`, message: `must have exactly one of ${fields.join(', ')}` };
}

const ORIGIN_SHAPE: Check = {
  rule: String.raw`self.matches(r'^(?i)https?://(\*(:[0-9]+)?|(\*\.)?[^*/?#@ ]+)/?$')`,
  message: 'must be http(s)://HOST[:PORT] with no path; HOST may be *.DOMAIN or *',
};

const noAnyHost = (origin: string): string => String.raw`!${origin}.matches(r'://\*(:|/|$)')`;
const ANY_HOST = 'a credential is never sent to any host: name the host, or use *.DOMAIN';

const SELECTOR_VALUES: Check = {
  rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
  message: 'values must be given with In and NotIn, and only with those',
};

const permission: Resource = {
  kind: 'EgressPermission',
  shortName: 'eperm',
  description: 'Lets some pods make some requests. Whatever a rule does not mention is not granted.',
  spec: permissionSpec,
  status: resourceStatus,
  authored: true,
  columns: [
    { name: 'Credential', jsonPath: '.spec.credential' },
    { name: 'Origins', jsonPath: '.spec.origins' },
    ...conditionColumns,
  ],
  keyedLists: { 'spec.rules': 'name', 'status.conditions': 'type' },
  checks: {
    spec: [
      {
        rule: `!has(self.credential) || self.origins.all(o, ${noAnyHost('o')})`,
        message: ANY_HOST,
        fieldPath: '.origins',
      },
      {
        rule: 'has(self.credential) || !has(self.autoAttach) || !self.autoAttach',
        message: 'needs a credential',
        fieldPath: '.autoAttach',
      },
      {
        rule: '!has(self.credential) || self.rules.all(r, !has(r.agentCredentials) || !r.agentCredentials)',
        message: 'agentCredentials is only for rules without a credential',
        fieldPath: '.rules',
      },
    ],
    'spec.subjects[]': [
      {
        rule: `${countOf(['serviceAccount', 'podSelector', 'namespace', 'namespaceSelector'])} > 0`,
        message: 'must have serviceAccount or podSelector',
      },
    ],
    'spec.subjects[].podSelector.matchExpressions[]': [SELECTOR_VALUES],
    'spec.subjects[].namespaceSelector.matchExpressions[]': [SELECTOR_VALUES],
    'spec.origins[]': [ORIGIN_SHAPE],
    'spec.networks[]': [
      { rule: "self.matches('^[0-9a-fA-F:.]+/[0-9]+$')", message: 'must be a CIDR such as 10.0.0.0/8' },
    ],
    'spec.rules[]': [
      {
        rule: "!has(self.approval) || !has(self.approval.scope) || self.approval.scope != 'Session' || !self.methods.exists(m, m == 'DELETE' || m == '*')",
        message: 'cannot be Session on a rule that allows DELETE',
        fieldPath: '.approval.scope',
      },
    ],
    'spec.rules[].methods[]': [
      { rule: "self != 'CONNECT'", message: 'cannot be CONNECT: each request in a tunnel is judged' },
    ],
    // The API server prices a check for the largest object allowed, so within rules only the ends of a text are
    // affordable. The compiler reads the rest.
    'spec.rules[].origins[]': [{ rule: "self.contains('://')", message: 'must start with https:// or http://' }],
    'spec.rules[].paths[]': [
      { rule: "self.startsWith('/')", message: 'must start with "/"' },
      {
        rule: "!self.endsWith('*') || self.endsWith('/**')",
        message: 'may have "*" only as a final "/**"; use {name} for one segment',
      },
    ],
  },
};

const credential: Resource = {
  kind: 'EgressCredential',
  shortName: 'ecred',
  description: 'Says how a Secret is attached to a request, and the only origins that it may be sent to.',
  spec: credentialSpec,
  status: resourceStatus,
  authored: true,
  columns: [
    { name: 'Account', jsonPath: '.spec.account' },
    { name: 'Origins', jsonPath: '.spec.origins' },
    { name: 'Owner', jsonPath: '.spec.owner', priority: 1 },
    ...conditionColumns,
  ],
  keyedLists: { 'status.conditions': 'type' },
  checks: {
    spec: [exactlyOne(...CREDENTIAL_KINDS)],
    'spec.origins[]': [ORIGIN_SHAPE, { rule: noAnyHost('self'), message: ANY_HOST }],
    'spec.basic': [exactlyOne('username', 'usernameFrom')],
    'spec.oauth2': [exactlyOne('clientSecret', 'privateKey')],
    'spec.github': [exactlyOne('token', 'app')],
  },
};

const approval: Resource = {
  kind: 'EgressApproval',
  shortName: 'eap',
  description: 'One action that waits for a person, or that a person has decided. Only the gateway creates these.',
  spec: approvalSpec,
  status: approvalStatus,
  authored: false,
  columns: [
    { name: 'State', jsonPath: '.status.state' },
    { name: 'Pod', jsonPath: '.spec.agent.pod' },
    { name: 'Summary', jsonPath: '.spec.card.summary' },
    { name: 'Decided by', jsonPath: '.status.decidedBy' },
    { name: 'Scope', jsonPath: '.spec.scope', priority: 1 },
  ],
  keyedLists: {},
  checks: { spec: [{ rule: 'self == oldSelf', message: 'a card cannot be edited' }] },
};

export const RESOURCES = [permission, credential, approval];
