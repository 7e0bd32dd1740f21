import { describeProblem } from '../../api/manifest.ts';
import type { FileObject } from '../../files/objects.ts';
import { type Policy, unusableSecrets } from '../../files/policy.ts';
import { counted } from '../print.ts';
import { type Finding, flagInto, SEVERITIES } from './finding.ts';
import { lint } from './lint.ts';

interface PlacedFinding extends Finding {
  readonly file: string;
  readonly line: number;
}

/** `ignored` has `CHECK`, `CHECK:NAMESPACE/NAME` or `CHECK:NAMESPACE/NAME/RULE`. The result is in the files' order. */
export function lintFiles(policy: Policy, ignored: ReadonlySet<string>, now: number): PlacedFinding[] {
  const findings = lint(policy.snapshot, now);
  for (const credential of policy.snapshot.credentials.values()) {
    const flag = flagInto(findings, { kind: 'EgressCredential', key: credential.key });
    for (const { field, message } of unusableSecrets(policy, credential))
      flag('missing-reference', field.slice(1), message);
  }
  return findings
    .filter(
      ({ check, key, rule }) =>
        ![check, `${check}:${key}`, `${check}:${key}/${rule}`].some((name) => ignored.has(name)),
    )
    .map((finding) => {
      const { source } = policy.objects.get(`${finding.kind} ${finding.key}`) as FileObject;
      return { file: source.file, line: source.lineOf(finding.field), ...finding };
    })
    .sort((a, b) => a.file.localeCompare(b.file, 'en') || a.line - b.line);
}

export function describeFindings(findings: readonly PlacedFinding[], { snapshot }: Policy): string[] {
  const lines = findings.map((finding) => {
    const { file, line, severity, check, key, rule } = finding;
    return `${file}:${line}: ${severity}: ${describeProblem(finding)} [${check}:${key}${rule === undefined ? '' : `/${rule}`}]`;
  });
  const totals = SEVERITIES.map((level) =>
    counted(findings.filter(({ severity }) => severity === level).length, level),
  );
  const scope = `${counted(snapshot.permissions.size, 'permission')} and ${counted(snapshot.credentials.size, 'credential')}`;
  return [...lines, `${totals.join(', ')} in ${scope}`];
}
