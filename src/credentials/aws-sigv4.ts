import { Readable } from 'node:stream';
import type { SignatureV4 } from '@smithy/signature-v4';
import { Refusal } from '../api/refusal.ts';
import { quote } from '../api/text.ts';
import { type Action, filterHeaders, type HeaderList, headerValue } from '../policy/action.ts';
import type { KindSpec } from '../policy/credential-kinds.ts';
import { EMPTY_BODY_HASH, sha256 } from '../policy/digest.ts';
import type { Credential } from '../policy/model.ts';
import type { Outgoing } from '../upstream/outgoing.ts';
import type { Attacher } from './attached.ts';
import { signChunks } from './aws-chunks.ts';
import { Secrets } from './secrets.ts';
import { percentEncode } from './spellings.ts';
import type { Values } from './values.ts';

const PAYLOAD = 'x-amz-content-sha256';
/** The agent's SDK wrote these with the placeholder. */
const REPLACED: ReadonlySet<string> = new Set([PAYLOAD, 'x-amz-date', 'x-amz-security-token']);
/** AWS wants these signed. Others are left out, since a hop on the way may rewrite them. */
const SIGNED = /^(?:x-amzn?-|content-(?:type|md5|encoding)$)/;
const UNSIGNED_CHUNKS = 'STREAMING-UNSIGNED-PAYLOAD-TRAILER';
const SIGNED_CHUNKS = /^STREAMING-AWS4-HMAC-SHA256-PAYLOAD(?:-TRAILER)?$/;

/** S3 alone takes a payload that is not hashed, and signs a path that is escaped once. */
function isS3(service: string): boolean {
  return ['s3', 's3express', 's3-object-lambda', 's3-outposts'].includes(service);
}

/** Whether the signature covers the body, which must then be read before anything is sent. */
export function needsWholeBody({ spec }: Credential): boolean {
  return spec.awsSigV4 !== undefined && !isS3(spec.awsSigV4.service);
}

/** What the signature says of the body. The agent's word is taken only for one that we do not hold: S3 checks it. */
function payloadHash(s3: boolean, claimed: string, body: Outgoing['body']): string | Refusal {
  if (claimed.startsWith('STREAMING-')) {
    // This names a framing, and is no hash.
    if (s3 && body && (claimed === UNSIGNED_CHUNKS || SIGNED_CHUNKS.test(claimed))) return claimed;
    return new Refusal('header-not-allowed', `The gateway cannot sign this request as ${quote(claimed)}.`);
  }
  if (!(body instanceof Readable)) return body ? sha256(body) : EMPTY_BODY_HASH;
  if (!s3) return new Refusal('body-not-allowed', 'This AWS service signs the whole body, so it cannot be streamed.');
  return /^[0-9a-f]{64}$/.test(claimed) ? claimed : 'UNSIGNED-PAYLOAD';
}

function headersToSign(headers: HeaderList): Record<string, string> {
  const signed: Record<string, string> = {};
  for (let at = 0; at < headers.length; at += 2) {
    const name = headers[at] as string;
    if (!SIGNED.test(name)) continue;
    // The signer hashes text as UTF-8, and must arrive at the bytes that are sent.
    const value = Buffer.from(headers[at + 1] as string, 'latin1').toString();
    signed[name] = name in signed ? `${signed[name]},${value}` : value;
  }
  return signed;
}

function queryToSign({ query }: Action): Record<string, string[]> {
  const values = Object.create(null) as Record<string, string[]>;
  for (const { name, value } of query) (values[name] ??= []).push(value);
  return values;
}

export function awsSigV4(spec: KindSpec<'awsSigV4'>, values: Values, now: () => number): Attacher {
  const { region, service } = spec;
  const credentials = {
    accessKeyId: values.headerValue(spec.accessKeyId),
    secretAccessKey: values.line(spec.secretAccessKey),
    sessionToken: spec.sessionToken && values.headerValue(spec.sessionToken),
  };
  const secrets = Secrets.of(Object.values(credentials).filter((value) => value !== undefined));
  const s3 = isS3(service);
  let signer: SignatureV4 | undefined;

  return async ({ action, headers: given }, body, length) => {
    const payload = payloadHash(s3, headerValue(given, PAYLOAD) ?? '', body);
    if (payload instanceof Refusal) return payload;
    signer ??= (await import('./aws-signer.ts')).createSigner({ credentials, region, service, uriEscapePath: !s3 });
    const headers = [...filterHeaders(given, (name) => !REPLACED.has(name)), PAYLOAD, payload];
    const signingDate = new Date(now());
    const request = {
      method: action.method,
      protocol: action.origin.scheme,
      hostname: action.origin.host,
      // S3 escapes the key afresh before it checks, however the client spelled it.
      path: s3 ? `/${action.segments.map(percentEncode).join('/')}` : action.path,
      query: queryToSign(action),
      headers: { ...headersToSign(headers), host: action.origin.authority },
    };
    const signed = (await signer.sign(request, { signingDate })).headers;
    const { authorization = '', 'x-amz-date': date = '' } = signed;
    headers.push('authorization', authorization, 'x-amz-date', date);
    if (credentials.sessionToken) headers.push('x-amz-security-token', credentials.sessionToken);
    const signature = authorization.slice(authorization.lastIndexOf('=') + 1);
    const scope = `${date.slice(0, 8)}/${region}/${service}/aws4_request`;
    const sent =
      body && SIGNED_CHUNKS.test(payload) ? signChunks(body, { signer, signingDate, date, scope, signature }) : body;
    // Whoever has the signature can repeat the request for some minutes, and with another body if that is unsigned.
    return { outgoing: { target: action.target, headers, body: sent, length }, secrets: secrets.plus(signature) };
  };
}
