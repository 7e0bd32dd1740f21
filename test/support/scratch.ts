import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const made: string[] = [];
process.on('exit', () => {
  for (const dir of made) rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
});

/** A new empty folder, removed when this process ends. */
export function scratchDir(): string {
  const dir = mkdtempSync(join(tmpdir(), 'egress-warden-'));
  made.push(dir);
  return dir;
}
