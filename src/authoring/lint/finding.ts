import type { FieldPath, Problem } from '../../api/manifest.ts';

/** From the gravest. An `error` cannot work, a `warning` grants more than it seems to, a `note` is advice. */
export const SEVERITIES = ['error', 'warning', 'note'] as const;

export type Severity = (typeof SEVERITIES)[number];

export const CHECKS = {
  'missing-reference': 'error',
  'credential-expired': 'error',
  'any-host': 'warning',
  'wildcard-host': 'warning',
  'wide-network': 'warning',
  'whole-origin': 'warning',
  'wildcard-write': 'warning',
  'any-method': 'warning',
  'any-header': 'warning',
  'unconstrained-body': 'warning',
  'unchecked-format': 'warning',
  'agent-credentials': 'warning',
  'approval-bypass': 'warning',
  'rate-limit-bypass': 'warning',
  'constraint-bypass': 'warning',
  'permission-expired': 'warning',
  'credential-unused': 'warning',
  'credential-expiring': 'warning',
  'credential-undescribed': 'note',
  'every-pod': 'note',
  'any-query': 'note',
  'uninspected-body': 'note',
} as const satisfies Record<string, Severity>;

export type Check = keyof typeof CHECKS;

export interface Finding extends Problem {
  readonly kind: 'EgressPermission' | 'EgressCredential';
  readonly key: string;
  readonly rule?: string;
  readonly check: Check;
  readonly severity: Severity;
}

/** `field` starts at the rule if the reporter was made for one, and else at the spec. */
export type Flag = (check: Check, field: FieldPath, message: string) => void;

export function flagInto(findings: Finding[], about: Pick<Finding, 'kind' | 'key' | 'rule'>, ...base: FieldPath): Flag {
  return (check, field, message) =>
    findings.push({ ...about, check, severity: CHECKS[check], field: ['spec', ...base, ...field], message });
}
