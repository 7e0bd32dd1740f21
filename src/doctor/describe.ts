import { printable } from '../api/text.ts';
import type { Diagnosis } from './diagnose.ts';
import type { Finding } from './finding.ts';
import type { HeldPermission, PodReport } from './pod-report.ts';

const MARKS = { ok: 'ok', warning: 'warning', failed: 'FAILED', unknown: 'UNKNOWN' };

function verdict({ namespace, confined, findings }: Diagnosis): string {
  if (confined) return `Namespace ${namespace} is confined.`;
  if (findings.some(({ status }) => status === 'failed')) return `Namespace ${namespace} is NOT confined.`;
  return `Namespace ${namespace} may NOT be confined: some checks could not be made.`;
}

function findingLines({ status, message, fix }: Finding): string[] {
  const line = (mark: string, text: string): string => `  ${mark.padEnd(9)}${text}`;
  return [line(MARKS[status], message), ...(fix === undefined ? [] : [line('', `Fix: ${fix}`)])];
}

function permissionLines({ name, credential, origins, exception, rules, problems }: HeldPermission): string[] {
  const using = credential === undefined ? 'no credential' : `credential ${credential}`;
  return [
    `  ${name}: ${origins.join(', ')} with ${using}`,
    ...problems.map((problem) => `    Not working: ${problem}`),
    ...rules.map(
      ({ name, methods, paths, approval }) =>
        `    ${name}: ${methods.join(', ')} ${paths.join(' ')}${approval || exception ? ' (with approval)' : ''}`,
    ),
  ];
}

function podLines({ name, serviceAccount, phase, stuck, permissions, pendingApprovals, unread }: PodReport): string[] {
  return [
    `Pod ${name}, with service account ${serviceAccount}, ${stuck === undefined ? `is ${phase}.` : `is stuck. ${stuck}`}`,
    ...pendingApprovals.map(({ name, summary }) => `Its call ${name} waits for a person: ${summary}`),
    permissions.length > 0
      ? 'Its permissions:'
      : `No EgressPermission ${unread.length > 0 ? 'in sight ' : ''}names it.`,
    ...permissions.flatMap(permissionLines),
    ...unread.map((cause) => `Not read: ${cause}`),
  ];
}

/** Tenants write much of what is shown here, so every line is made printable. */
export function describeDiagnosis(diagnosis: Diagnosis): string {
  const { findings, pod } = diagnosis;
  const lines = [verdict(diagnosis), '', ...findings.flatMap(findingLines), ...(pod ? ['', ...podLines(pod)] : [])];
  return lines.map((line) => printable(line)).join('\n');
}
