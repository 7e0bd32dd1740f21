// Putting files and programs into a folder that will be an image's root.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

export function addFile(root: string, path: string, text: string, mode = 0o644): void {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text, { mode });
}

/** Copies a program to `path`, its shared libraries to /usr/lib, and its loader to where it is expected. */
export function addProgram(root: string, path: string, program: string): void {
  const copy = (from: string, to: string) => cpSync(realpathSync(from), join(root, to));
  copy(program, path);
  // ldd fails on a static program, which needs nothing more.
  const { stdout, error } = spawnSync('ldd', [program], { encoding: 'utf8' });
  if (error) throw error;
  for (const [, name, file] of stdout.matchAll(/^\s*(?:(\S+) => )?(\/.+) \(0x/gm)) {
    const wanted = name ?? file;
    copy(file, wanted.startsWith('/') ? wanted : join('/usr/lib', basename(wanted)));
  }
}
