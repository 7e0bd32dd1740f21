import { DatabaseSync } from 'node:sqlite';

const SQLITE_BUSY = 5;

/**
 * Holds the kernel's lock on a file, and returns how to release it. Node has no flock, but SQLite takes the same kind
 * of lock: it ends with the process however that dies, holds across containers, and needs no room on the disk.
 */
export function lockFile(file: string, busyMessage: string): () => void {
  const database = new DatabaseSync(file);
  try {
    database.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
  } catch (error) {
    database.close();
    throw (error as { errcode?: number }).errcode === SQLITE_BUSY ? new Error(busyMessage) : error;
  }
  return () => database.close();
}
