import { mkdtemp, rm, symlink } from 'node:fs/promises';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

export const SOCKET_FILE = 'operator.sock';

/** What `sun_path` holds on macOS, which has the least room. */
export const MAX_SOCKET_PATH_BYTES = 103;

/** Calls `use` with a path to the state folder's socket that is short enough to bind or connect to. */
export async function withSocketPath<T>(stateDir: string, use: (path: string) => Promise<T>): Promise<T> {
  const path = resolve(stateDir, SOCKET_FILE);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return use(path);
  const alias = await mkdtemp(join(tmpdir(), 'ew-'));
  try {
    await symlink(resolve(stateDir), join(alias, 'state'));
    return await use(join(alias, 'state', SOCKET_FILE));
  } finally {
    await rm(alias, { recursive: true });
  }
}

/** Undefined if no gateway is running on this state folder. */
export function connectToSocket(stateDir: string): Promise<Socket | undefined> {
  return withSocketPath(stateDir, async (path) => {
    const socket = connect(path);
    try {
      await once(socket, 'connect');
      return socket;
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === 'ENOENT' || code === 'ECONNREFUSED') return undefined;
      throw error;
    }
  });
}
