import type { X509Certificate } from 'node:crypto';
import * as asn1 from 'asn1js';

const DATA = '1.2.840.113549.1.7.1';
const CERT_BAG = '1.2.840.113549.1.12.10.1.3';
const X509_CERTIFICATE = '1.2.840.113549.1.9.22.1';
const FRIENDLY_NAME = '1.2.840.113549.1.9.20';
/** Java skips a certificate without this attribute. Its value says what the certificate is trusted for. */
const TRUSTED_KEY_USAGE = '2.16.840.1.113894.746875.1.1';
const ANY_USAGE = '2.5.29.37.0';

const sequence = (...value: asn1.BaseBlock[]): asn1.Sequence => new asn1.Sequence({ value });
const set = (...value: asn1.BaseBlock[]): asn1.Set => new asn1.Set({ value });
const oid = (value: string): asn1.ObjectIdentifier => new asn1.ObjectIdentifier({ value });
const explicit = (inner: asn1.BaseBlock): asn1.Constructed =>
  new asn1.Constructed({ idBlock: { tagClass: 3, tagNumber: 0 }, value: [inner] });
const wrapped = (type: string, valueHex: ArrayBuffer | Uint8Array): asn1.Sequence =>
  sequence(oid(type), explicit(new asn1.OctetString({ valueHex })));

/** A PKCS #12 file (RFC 7292) of public certificates. It has no password and no MAC, so the same input gives the same bytes. */
export function javaTrustStore(certificates: readonly X509Certificate[]): Buffer {
  const bags = certificates.map(({ raw }, index) =>
    sequence(
      oid(CERT_BAG),
      explicit(wrapped(X509_CERTIFICATE, raw)),
      set(
        sequence(oid(FRIENDLY_NAME), set(new asn1.BmpString({ value: `root-${index}` }))),
        sequence(oid(TRUSTED_KEY_USAGE), set(oid(ANY_USAGE))),
      ),
    ),
  );
  const safe = sequence(wrapped(DATA, sequence(...bags).toBER()));
  return Buffer.from(sequence(new asn1.Integer({ value: 3 }), wrapped(DATA, safe.toBER())).toBER());
}
