import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { ROOT } from '../support/programs.ts';

export function prometheusProgram(name: 'prometheus' | 'promtool'): string {
  return execFileSync(join(ROOT, 'hack/prometheus'), [name], { encoding: 'utf8', stdio: ['ignore', 'pipe', 2] }).trim();
}
