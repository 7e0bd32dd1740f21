// @peculiar/x509 needs this loaded before it.
import 'reflect-metadata';
import { createPrivateKey, KeyObject, randomBytes, type webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';
import type { Authority } from './authority.ts';

const DAY_MS = 86_400_000;

/** Longer than any agent runs: a new authority has to reach every client, so it should come by choice only. */
export const AUTHORITY_LIFETIME_MS = 3650 * DAY_MS;

/** Leaves cost milliseconds to make again, so a copied key need not be good for long. */
export const LEAF_LIFETIME_MS = 7 * DAY_MS;

/** Certificates start this long ago, for clients whose clock is behind or set to the wrong time zone. */
export const BACKDATE_MS = DAY_MS;

/** RFC 5280, appendix A. Clients read the alternative names, so a longer host simply has no common name. */
const MAX_COMMON_NAME_LENGTH = 64;

const ORGANIZATION = { O: ['egress-warden'] };
const CURVES: Readonly<Record<string, string>> = { prime256v1: 'P-256', secp384r1: 'P-384', secp521r1: 'P-521' };

interface ServerCertificate {
  /** The leaf and then its authority's chain, in PEM. */
  readonly cert: string;
  readonly key: string;
  /** In milliseconds since 1970. */
  readonly notAfter: number;
}

interface Signer {
  readonly certificate: x509.X509Certificate;
  readonly signingKey: webcrypto.CryptoKey;
  /** Python 3.13 refuses a certificate that does not name its issuer's key. */
  readonly keyIdentifier: x509.Extension;
}

const signers = new WeakMap<Authority, Promise<Signer>>();

async function readSigner({ cert, key }: Authority): Promise<Signer> {
  const certificate = new x509.X509Certificate(x509.PemConverter.decodeFirst(cert));
  const privateKey = createPrivateKey(key);
  const algorithm =
    privateKey.asymmetricKeyType === 'rsa'
      ? { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' }
      : { name: 'ECDSA', namedCurve: CURVES[privateKey.asymmetricKeyDetails?.namedCurve ?? ''] };
  // An authority that was made elsewhere may derive its identifier in another way than ours.
  const own =
    certificate.getExtension(x509.SubjectKeyIdentifierExtension) ??
    (await x509.SubjectKeyIdentifierExtension.create(certificate.publicKey));
  return {
    certificate,
    signingKey: privateKey.toCryptoKey(algorithm, false, ['sign']),
    keyIdentifier: new x509.AuthorityKeyIdentifierExtension(own.keyId),
  };
}

function signerOf(authority: Authority): Promise<Signer> {
  let signer = signers.get(authority);
  if (!signer) signers.set(authority, (signer = readSigner(authority)));
  return signer;
}

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return crypto.subtle.generateKey({ name: 'ECDSA', namedCurve: 'P-256' }, true, ['sign', 'verify']);
}

function keyPem(keys: webcrypto.CryptoKeyPair): string {
  return KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
}

function certificatePem(certificate: x509.X509Certificate): string {
  return `${certificate.toString('pem')}\n`;
}

/** Go refuses a negative serial number and Firefox a repeated one. The first byte keeps it positive and minimal. */
function serialNumber(): string {
  return `01${randomBytes(16).toString('hex')}`;
}

/** A new self-signed authority, with an EC P-256 key. */
export async function createAuthority(now = Date.now()): Promise<Authority> {
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    serialNumber: serialNumber(),
    // Two authorities share a trust bundle during a rotation, and some clients pick the issuer by name alone.
    name: [ORGANIZATION, { CN: [`egress-warden CA ${randomBytes(4).toString('hex')}`] }],
    notBefore: new Date(now - BACKDATE_MS),
    notAfter: new Date(now + AUTHORITY_LIFETIME_MS),
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return { cert: certificatePem(certificate), key: keyPem(keys) };
}

/**
 * `successor` with its certificate signed by `predecessor`. Its leaves then verify under either root, which carries a
 * process that read its trust bundle once, at its start, through a rotation.
 */
export async function crossSign(successor: Authority, predecessor: Authority): Promise<Authority> {
  const [{ certificate }, issuer] = await Promise.all([signerOf(successor), signerOf(predecessor)]);
  const crossed = await x509.X509CertificateGenerator.create({
    serialNumber: serialNumber(),
    subject: certificate.subjectName,
    issuer: issuer.certificate.subjectName,
    notBefore: certificate.notBefore,
    notAfter: certificate.notAfter,
    publicKey: certificate.publicKey,
    signingKey: issuer.signingKey,
    extensions: [
      ...certificate.extensions.filter(({ type }) => type !== issuer.keyIdentifier.type),
      issuer.keyIdentifier,
    ],
  });
  return { cert: certificatePem(crossed), key: successor.key };
}

/** A TLS server's certificate and new key, for host names and IP addresses. It never outlives its authority. */
export async function issueServerCertificate(
  authority: Authority,
  hosts: readonly string[],
  { now = Date.now(), lifetimeMs = LEAF_LIFETIME_MS } = {},
): Promise<ServerCertificate> {
  const [issuer, keys] = await Promise.all([signerOf(authority), generateKeys()]);
  const notAfter = Math.min(now + lifetimeMs, issuer.certificate.notAfter.getTime());
  if (notAfter <= now) throw new Error(`the CA expired on ${issuer.certificate.notAfter.toISOString()}`);
  const commonNames = hosts.filter((host) => host.length <= MAX_COMMON_NAME_LENGTH).slice(0, 1);
  const leaf = await x509.X509CertificateGenerator.create({
    serialNumber: serialNumber(),
    subject: [ORGANIZATION, ...commonNames.map((host) => ({ CN: [host] }))],
    issuer: issuer.certificate.subjectName,
    notBefore: new Date(now - BACKDATE_MS),
    notAfter: new Date(notAfter),
    publicKey: keys.publicKey,
    signingKey: issuer.signingKey,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(hosts.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }))),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      issuer.keyIdentifier,
    ],
  });
  return { cert: certificatePem(leaf) + authority.cert, key: keyPem(keys), notAfter };
}
