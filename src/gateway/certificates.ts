import { createSecureContext, type SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import type { Authority, AuthoritySource } from '../pki/authority.ts';
import { CIPHERS } from '../pki/ciphers.ts';
import { issueServerCertificate } from '../pki/issue.ts';

/** More hosts than browsing agents keep in use at once. Each holds some tens of KiB outside the heap. */
export const MAX_CACHED_CERTIFICATES = 1024;

interface Leaf {
  readonly context: SecureContext;
  readonly issuedAt: number;
  readonly renewAt: number;
}

/** What one authority has signed and is signing. It is dropped whole when the authority changes. */
interface Issued {
  readonly leaves: LRUCache<string, Leaf>;
  readonly pending: Map<string, Promise<SecureContext>>;
}

/** The certificates with which the gateway answers for upstream hosts. */
export class Certificates {
  readonly #source: AuthoritySource;
  readonly #now: () => number;
  readonly #issued = new WeakMap<Authority, Issued>();

  constructor(source: AuthoritySource, now: () => number = Date.now) {
    this.#source = source;
    this.#now = now;
  }

  /** The host's context, unless it has none that is fresh and from the current authority. */
  cached(host: string): SecureContext | undefined {
    const authority = this.#source.current();
    const leaf = authority && this.#issued.get(authority)?.leaves.get(host);
    const now = this.#now();
    // A clock that was set back would otherwise leave us serving a certificate from the future.
    return leaf && now >= leaf.issuedAt && now < leaf.renewAt ? leaf.context : undefined;
  }

  /** Signs once, however many connections wait for the same host. Rejects while there is no usable authority. */
  async issue(host: string): Promise<SecureContext> {
    const authority = this.#source.current();
    if (!authority) throw new Error('the gateway has no CA yet');
    const { leaves, pending } = this.#issuedBy(authority);
    const known = this.cached(host) ?? pending.get(host);
    if (known) return known;
    const signing = this.#sign(authority, host, leaves).finally(() => pending.delete(host));
    pending.set(host, signing);
    return signing;
  }

  #issuedBy(authority: Authority): Issued {
    let issued = this.#issued.get(authority);
    if (!issued) {
      issued = { leaves: new LRUCache({ max: MAX_CACHED_CERTIFICATES }), pending: new Map() };
      this.#issued.set(authority, issued);
    }
    return issued;
  }

  async #sign(authority: Authority, host: string, leaves: Issued['leaves']): Promise<SecureContext> {
    const now = this.#now();
    const { cert, key, notAfter } = await issueServerCertificate(authority, [host], { now });
    // A server verifies nobody, and the empty list keeps Node from loading the public roots.
    const context = createSecureContext({ cert, key, ca: [], ciphers: CIPHERS, honorCipherOrder: true });
    leaves.set(host, { context, issuedAt: now, renewAt: (now + notAfter) / 2 });
    return context;
  }
}
