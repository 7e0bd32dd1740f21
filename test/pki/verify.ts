import { writeFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { duplexPair } from 'node:stream';
import tls from 'node:tls';
import { once } from 'node:events';
import { run, tool } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';

export const openssl = tool('openssl');

/** OpenSSL's verdict with the strict checks that Python 3.13 turns on: `OK`, or what it objects to. */
export async function strictVerdict(chain: string, root: string, host: string): Promise<string> {
  const cwd = scratchDir();
  writeFileSync(join(cwd, 'chain'), chain);
  writeFileSync(join(cwd, 'root'), root);
  const checks = ['-x509_strict', '-purpose', 'sslserver', isIP(host) ? '-verify_ip' : '-verify_hostname', host];
  const files = ['-CAfile', 'root', '-untrusted', 'chain', 'chain'];
  const { status, stderr } = await run(openssl, ['verify', ...checks, ...files], { cwd });
  return status === 0 ? 'OK' : stderr;
}

/** Completes a handshake with a server that uses `secureContext`, and gives the leaf that it presented. */
export async function handshake(secureContext: tls.SecureContext, ca: string, host: string) {
  const [near, far] = duplexPair();
  const server = new tls.TLSSocket(far, { isServer: true, secureContext }).on('error', () => {});
  const client = tls.connect({ socket: near, ca, host });
  try {
    await once(client, 'secureConnect');
    return client.getPeerX509Certificate()!;
  } finally {
    client.destroy();
    server.destroy();
  }
}
