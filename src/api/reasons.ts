export const OUTCOMES = [
  'completed',
  'upstream-rejected',
  'policy-denied',
  'human-denied',
  'approval-pending',
  'approval-expired',
  'network-error',
  'cancelled',
  'gateway-error',
] as const;

export type Outcome = (typeof OUTCOMES)[number];

/** The part of a call that failed: one of a request's four coordinates, or something around them. */
export type Coordinate =
  | 'agent'
  | 'credential'
  | 'destination'
  | 'method'
  | 'details'
  | 'approval'
  | 'response'
  | 'network'
  | 'gateway';

interface ReasonInfo {
  readonly status: number;
  readonly coordinate: Coordinate;
  readonly outcome: Outcome;
  /** What to do about it. Agents act on this text, so it never suggests a way round the gateway. */
  readonly hint: string;
}

function denied(coordinate: Coordinate, hint: string, status = 403): ReasonInfo {
  return { status, coordinate, outcome: 'policy-denied', hint };
}

function network(hint: string, status = 502): ReasonInfo {
  return { status, coordinate: 'network', outcome: 'network-error', hint };
}

function gateway(hint: string): ReasonInfo {
  return { status: 503, coordinate: 'gateway', outcome: 'gateway-error', hint };
}

function cancelled(hint: string, status: number): ReasonInfo {
  return { status, coordinate: 'agent', outcome: 'cancelled', hint };
}

const ASK = 'or ask the owner of your EgressPermission';

/** The closed set shared by responses, records, metrics and docs. */
export const REASONS = {
  'malformed-request': denied('details', 'Send a well-formed HTTP request.', 400),
  'invalid-url': denied('destination', 'Use a plain http or https URL without userinfo or a fragment.', 400),
  'host-mismatch': denied('destination', 'Use one host for CONNECT, the TLS server name and the Host header.', 400),
  'ambiguous-path': denied('details', 'Send the path without dot segments, backslashes or broken escapes.', 400),

  'unknown-agent': denied('agent', 'Call from a running pod that has an address of its own.'),
  'proxy-auth-required': denied('agent', 'Use the whole proxy URL, with its user and password.', 407),
  'browser-not-allowed': denied(
    'agent',
    "Call the tool door from a program, by the gateway's address or by a name given with --own-address.",
  ),

  'origin-not-allowed': denied('destination', `Call an origin that you are granted, ${ASK} to add this one.`),
  'address-not-allowed': denied(
    'destination',
    "This is policy, not an outage. If the address is intended, list it in the permission's networks.",
  ),
  'insecure-transport': denied(
    'destination',
    "Use https. A credential travels over http only into a permission's networks.",
  ),
  'redirect-denied': denied('destination', `Call the final URL directly, ${ASK} for "redirects: Reauthorize".`),

  'credential-required': denied(
    'credential',
    'Name the credential with the header "Egress-Credential: NAME", or use egress-credential.NAME as the key.',
  ),
  'credential-not-allowed': denied(
    'credential',
    `The key is not broken. Name the credential that is granted for this call, ${ASK}.`,
  ),
  'credential-ambiguous': denied('credential', 'Name exactly one credential, as NAMESPACE_NAME if two share a name.'),
  'credential-expired': denied('credential', "Ask the credential's owner to rotate it and move its expiresAt."),
  'credential-suspended': denied('credential', 'Mend or delete the invalid EgressPermission.'),
  'agent-credential': denied('credential', 'Do not send a key of your own. Use egress-credential.NAME in its place.'),
  'credential-unavailable': gateway(
    'Check that the EgressCredential is accepted and its Secret is labelled and complete.',
  ),
  'token-request-failed': network("Try again later. If it lasts, the credential's owner should check its settings."),

  'method-not-allowed': denied('method', `Use a method that the rule lists, ${ASK} to add this one.`),

  'path-not-allowed': denied('details', `Call a path that you are granted, ${ASK} to add this one.`),
  'query-not-allowed': denied('details', `Leave the parameter out, ${ASK} to allow it under query.`),
  'header-not-allowed': denied('details', `Leave the header out, ${ASK} to allow or drop it under headers.`),
  'upgrade-not-allowed': denied('details', `Make a plain request, ${ASK} for "websocket: true".`),
  'body-not-allowed': denied('details', `Send no body, ${ASK} to permit one under body.`),
  'content-type-not-allowed': denied('details', `Send a listed type, ${ASK} to add it to body.contentTypes.`),
  'body-too-large': denied('details', `Send less, ${ASK} to raise body.maxBytes.`, 413),
  'body-malformed': denied('details', 'Send a body that can be read in only one way, in UTF-8.', 400),
  'schema-failed': denied('details', `Change the named field, ${ASK} to widen the rule's body.`),
  'condition-failed': denied('details', `Meet the rule's condition, ${ASK} to change it.`),
  'graphql-not-allowed': denied('details', `Select only listed root fields, ${ASK} to add this one.`),
  'mcp-not-allowed': denied('details', `Call only listed tools, ${ASK} to add this one.`),
  'git-not-allowed': denied('details', `Push only to listed refs, ${ASK} to widen body.git.`),

  'permission-expired': denied('agent', 'Ask the owner of the EgressPermission to renew it.'),
  'permission-revoked': denied('agent', 'The grant changed during the call. A new call is judged on the new policy.'),
  'rate-limited': denied('agent', 'Wait for Retry-After, then send the call again.', 429),
  'agent-limit': denied('agent', 'Let some of your open calls finish, then send this one again.', 429),

  'approval-pending': {
    status: 428,
    coordinate: 'approval',
    outcome: 'approval-pending',
    hint: 'A person has been asked. Send exactly the same request again later.',
  },
  'approval-denied': {
    status: 403,
    coordinate: 'approval',
    outcome: 'human-denied',
    hint: 'A person said no. Do not repeat or rephrase the call.',
  },
  'approval-expired': {
    status: 403,
    coordinate: 'approval',
    outcome: 'approval-expired',
    hint: 'Nobody refused, but time ran out. Send the request again to ask anew.',
  },
  'too-many-approvals': denied('approval', 'Wait until your pending approvals are decided.', 429),
  'approval-unavailable': gateway('Nothing was sent. Send the same request again shortly.'),

  'response-too-large': denied('response', `Ask the upstream for less, ${ASK} to raise response.maxBytes.`),
  'response-type-not-allowed': denied('response', `Ask for a listed type, ${ASK} to add it to response.contentTypes.`),
  'response-unsafe': denied('response', 'The answer could hold the secret. Ask for it plain, or as gzip, br or zstd.'),

  'dns-failed': network('Check the host name, then try again.'),
  'connect-failed': network('Nothing was sent. Try again later.'),
  'upstream-tls-failed': network('Nothing was sent. If the upstream has a private CA, add it with --upstream-ca.'),
  'upstream-timeout': network(
    'Unless the method is safe, check whether the call took effect before repeating it.',
    504,
  ),
  'upstream-failed': network('Unless the method is safe, check whether the call took effect before repeating it.'),

  'client-gone': cancelled('The client closed its connection. Check its timeouts.', 499),
  'client-timeout': cancelled('Send the request without long pauses.', 408),
  'client-tls-failed': cancelled("Make the client trust the gateway's CA: see egress-warden env.", 400),

  'shutting-down': gateway('Send the call again on a new connection.'),
  'policy-unavailable': gateway('The gateway has not read its policy yet. Try again shortly.'),
  'policy-stale': gateway('The gateway has lost the API server and attaches no credentials until it is back.'),
  'audit-unavailable': gateway("Nothing was sent. The operator should check the audit log's disk."),
  'internal-error': gateway("Report the call id to the gateway's operator."),
} as const satisfies Record<string, ReasonInfo>;

export type Reason = keyof typeof REASONS;
