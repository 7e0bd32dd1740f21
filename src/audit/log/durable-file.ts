import { closeSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

/**
 * Puts a whole file on the disk, for its owner only, and returns it open. All that a full disk or a lack of descriptors
 * can make fail comes before the file appears.
 */
export function createDurably(file: string, content: Buffer | string): number {
  const draft = `${file}.new`;
  const folder = openSync(dirname(file), 'r');
  let fd: number | undefined;
  try {
    fd = openSync(draft, 'w', 0o600);
    writeFileSync(fd, content, { flush: true });
    renameSync(draft, file);
    fsyncSync(folder);
    return fd;
  } catch (error) {
    if (fd !== undefined) closeSync(fd);
    rmSync(draft, { force: true });
    throw error;
  } finally {
    closeSync(folder);
  }
}

export function writeDurably(file: string, content: Buffer | string): void {
  closeSync(createDurably(file, content));
}
