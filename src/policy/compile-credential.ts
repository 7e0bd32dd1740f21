import { CREDENTIAL_KINDS, credentialSpec, type SecretRef } from '../api/credential.ts';
import type { Manifest, Problem } from '../api/manifest.ts';
import { checkKind } from './credential-kinds.ts';
import { foldHeaderName } from './header-lists.ts';
import { type Credential, Invalid } from './model.ts';
import { expiryOf, identityOf, parseOrigins, parseSpec, refuseAnyHost, reportInto } from './spec.ts';

function secretRefsIn(fields: object): SecretRef[] {
  return Object.entries(fields).flatMap(([name, value]: [string, unknown]) => {
    // A GitHub App's `permissions` has free keys, which could look like a reference.
    if (typeof value !== 'object' || value === null || name === 'permissions') return [];
    return 'key' in value ? [value as SecretRef] : secretRefsIn(value);
  });
}

export function compileCredential(manifest: Manifest): Credential | Invalid {
  const spec = parseSpec(credentialSpec, manifest);
  if (spec instanceof Invalid) return spec;
  const problems: Problem[] = [];
  const report = reportInto(problems);
  const origins = parseOrigins(spec.origins, report, refuseAnyHost);
  const [kind, second] = CREDENTIAL_KINDS.filter((name) => spec[name] !== undefined);
  if (kind === undefined || second !== undefined) report([], `must have exactly one of ${CREDENTIAL_KINDS.join(', ')}`);
  else checkKind(spec, report);
  if (kind === undefined || problems.length > 0) return new Invalid(problems);
  return {
    ...identityOf(manifest, spec),
    spec,
    kind,
    header: spec.header && foldHeaderName(spec.header.name),
    origins,
    expiresAt: expiryOf(spec),
    secretRefs: secretRefsIn(spec[kind] ?? {}),
  };
}
