import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { clientVariables } from './settings.ts';
import { trustFiles } from './trust.ts';

/** A gateway that listens everywhere is reached from this machine on loopback. */
const LOOPBACK_FOR: Readonly<Record<string, string>> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

async function readState(stateDir: string, name: string): Promise<string> {
  try {
    return await readFile(join(stateDir, name), 'utf8');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    throw new Error(`${stateDir} has no ${name}. Start "egress-warden serve" first, or give its --state-dir.`);
  }
}

/** Writes STATE/trust and gives the variables for the gateway that owns this state folder. */
export async function localVariables(stateDir: string, password: string | undefined): Promise<Record<string, string>> {
  const { proxy } = JSON.parse(await readState(stateDir, 'gateway.json')) as { proxy?: string };
  const [, host, port] = /^\[?([-.:\w]+?)\]?:(\d+)$/.exec(String(proxy)) ?? [];
  if (host === undefined) throw new Error(`${join(stateDir, 'gateway.json')} gives no proxy address.`);
  const files = trustFiles([await readState(stateDir, 'ca.crt')]);
  const trustDir = resolve(stateDir, 'trust');
  await mkdir(trustDir, { recursive: true });
  for (const [name, bytes] of Object.entries(files)) {
    // A running client may be reading the old file.
    const draft = join(trustDir, `.${name}.${process.pid}`);
    await writeFile(draft, bytes);
    await rename(draft, join(trustDir, name));
  }
  const userinfo = password ? `agent:${encodeURIComponent(password)}` : undefined;
  return clientVariables({ host: LOOPBACK_FOR[host] ?? host, port: Number(port), userinfo, trustDir });
}
