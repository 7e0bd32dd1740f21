import { Refusal } from '../api/refusal.ts';
import type { Credential } from '../policy/model.ts';
import type { Permit } from '../policy/permit.ts';
import type { Outgoing } from '../upstream/outgoing.ts';
import type { Attacher, Attaching } from './attached.ts';
import { awsSigV4 } from './aws-sigv4.ts';
import { basic } from './basic.ts';
import { bearer } from './bearer.ts';
import { clientCertificate } from './client-certificate.ts';
import { github } from './github.ts';
import { header } from './header.ts';
import { oauth2 } from './oauth2.ts';
import { query } from './query.ts';
import type { SecretData, SecretStore } from './secret-store.ts';
import type { Issuing } from './token-endpoint.ts';
import { Unusable, Values } from './values.ts';

export type { Attached } from './attached.ts';
export { needsWholeBody } from './aws-sigv4.ts';

/** What each of a credential's `secretRefs` gave. */
type Version = readonly (SecretData | undefined)[];

function attacherOf({ spec }: Credential, values: Values, issuing: Issuing): Attacher {
  if (spec.bearer) return bearer(spec.bearer, values);
  if (spec.basic) return basic(spec.basic, values);
  if (spec.header) return header(spec.header, values);
  if (spec.query) return query(spec.query, values);
  if (spec.oauth2) return oauth2(spec.oauth2, values, issuing);
  if (spec.awsSigV4) return awsSigV4(spec.awsSigV4, values, issuing.now);
  if (spec.clientCertificate) return clientCertificate(spec.clientCertificate, values);
  return github(spec, values, issuing);
}

function prepare(credential: Credential, version: Version, issuing: Issuing): Attacher {
  const values = new Values(new Map(credential.secretRefs.map(({ name }, at) => [name, version[at]])));
  try {
    return attacherOf(credential, values, issuing);
  } catch (error) {
    if (!(error instanceof Unusable)) throw error;
    const refusal = new Refusal('credential-unavailable', error.message);
    return () => refusal;
  }
}

/** Attaches secrets. What is derived from one, such as a token, lasts until the credential or its Secret changes. */
export class Credentials {
  readonly #store: SecretStore;
  readonly #issuing: Issuing;
  readonly #prepared = new WeakMap<Credential, { readonly version: Version; readonly attacher: Attacher }>();

  constructor({ secrets, ...issuing }: Issuing & { readonly secrets: SecretStore }) {
    this.#store = secrets;
    this.#issuing = issuing;
  }

  /** Only for a permit with a credential. */
  attach(permit: Permit, body: Outgoing['body'], length: number | undefined): Attaching {
    const credential = permit.credential as Credential;
    const reads = credential.secretRefs.map(({ name }) => this.#store.read(credential.namespace, name));
    if (!reads.some((read) => read instanceof Promise)) {
      return this.#attacher(credential, reads as Version)(permit, body, length);
    }
    return Promise.all(reads.map(async (read) => read)).then((version) =>
      this.#attacher(credential, version)(permit, body, length),
    );
  }

  /** False once a value that the credential needs is known to be gone. */
  available({ namespace, secretRefs }: Credential): boolean {
    return secretRefs.every(({ name, key }) => {
      const read = this.#store.read(namespace, name);
      return read instanceof Promise || read?.has(key) === true;
    });
  }

  #attacher(credential: Credential, version: Version): Attacher {
    const known = this.#prepared.get(credential);
    if (known?.version.every((data, at) => data === version[at])) return known.attacher;
    const attacher = prepare(credential, version, this.#issuing);
    this.#prepared.set(credential, { version, attacher });
    return attacher;
  }
}
