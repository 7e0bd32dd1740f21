import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { link, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Authority, authorityDefect, type AuthoritySource, certificatesIn } from '../pki/authority.ts';
import { createAuthority } from '../pki/issue.ts';

/** Readers see the whole file or none. The first writer wins. */
async function publish(path: string, text: string, mode: number): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  try {
    await writeFile(draft, text, { mode, flag: 'wx', flush: true });
    await link(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  } finally {
    await rm(draft, { force: true });
  }
}

/**
 * The authority in the state folder: ca.crt and ca.key, made on the first start unless the operator put their own there.
 * Our ca.key ends with a copy of the certificate, so that one atomic step settles the pair when processes start at once.
 */
export async function openFileAuthority(stateDir: string): Promise<AuthoritySource> {
  const certFile = join(stateDir, 'ca.crt');
  const keyFile = join(stateDir, 'ca.key');
  const unusable = (cause: string): Error =>
    new Error(
      `${keyFile}: ${cause}. Restore ca.crt and ca.key, or delete both for a new CA that every client must then trust.`,
    );

  await mkdir(stateDir, { recursive: true, mode: 0o700 });
  const hadCertificate = existsSync(certFile);
  if (!existsSync(keyFile)) {
    if (hadCertificate) throw unusable('the key is missing');
    const { key, cert } = await createAuthority();
    await publish(keyFile, key + cert, 0o600);
  }

  const key = await readFile(keyFile, 'utf8');
  if (!hadCertificate) {
    const copies = certificatesIn(key).join('');
    if (copies === '') throw unusable('its certificate is missing');
    await publish(certFile, copies, 0o644);
  }

  const authority: Authority = { key, cert: await readFile(certFile, 'utf8') };
  const defect = authorityDefect(authority, Date.now());
  if (defect) throw unusable(defect);
  return { current: () => authority };
}
