import { Refusal } from '../../api/refusal.ts';
import { quote } from '../../api/text.ts';
import { type Action, headerValue } from '../action.ts';
import { type Coding, codingOf, decodeAll, isCoding, overLimit } from '../body/coding.ts';
import { malformed } from '../body/fields.ts';
import { MAX_SEARCHED_BYTES, SEARCH_SLICE_BYTES } from '../body/limits.ts';
import type { RequestBody } from '../body/request-body.ts';
import type { Grants } from '../grants.ts';
import type { Rule } from '../model.ts';
import { watchForm } from './form.ts';
import { watchJson } from './json.ts';
import { watchMultipart } from './multipart.ts';
import type { Watch } from './name.ts';

/** Rack reads a POST without a type as a form, and so one that is multipart but has no boundary. */
const FORM = /^(?:$|application\/x-www-form-urlencoded|multipart\/)/i;
const IN_PARTS = /^multipart\/.*boundary/i;
/** Laravel looks for these anywhere in the header. */
const JSON_ANYWHERE = /[/+]json/i;
const CHARSETS = /charset\s*=\s*"?([^";]*)/gi;
const HIDING_CHARSET = malformed('The charset must be one that writes ASCII as it is, such as UTF-8.');

/** Express decodes UTF-7 and UTF-16, and Java even EBCDIC. The web's other charsets leave the name's bytes alone. */
function hidesName([, label]: RegExpExecArray): boolean {
  try {
    return /^(?:utf-16|iso-2022)/.test(new TextDecoder(label).encoding);
  } catch {
    return true;
  }
}

/**
 * Whether the body must be searched for a method override before `rule` lets it pass. A rule that parses a body refuses
 * one by itself, and nothing is gained where all methods are allowed, and none needs an approval or is counted.
 */
export function mayOverride(grants: Grants, action: Action, { spec, inspection }: Rule): boolean {
  const { method, bodyLength, headers, origin } = action;
  if (method !== 'POST' || bodyLength === 0 || inspection.reads === 'whole') return false;
  const type = headerValue(headers, 'content-type') ?? '';
  if (!JSON_ANYWHERE.test(type) && !FORM.test(type)) return false;
  return (
    !spec.methods.includes('*') || Boolean(spec.conditions) || grants.sitesAt(origin).some((site) => site.bindings)
  );
}

/** For the bytes of a body for which `mayOverride` holds, read in each way that its type allows. */
export function watchBody(contentType: string): (bytes: Buffer) => Refusal | undefined {
  if (contentType.matchAll(CHARSETS).some(hidesName)) return () => HIDING_CHARSET;
  const watches: Watch[] = [];
  if (FORM.test(contentType)) watches.push(IN_PARTS.test(contentType) ? watchMultipart(contentType) : watchForm());
  if (JSON_ANYWHERE.test(contentType)) watches.push(watchJson());
  return (bytes) => {
    for (let at = 0; at < bytes.length; at += SEARCH_SLICE_BYTES) {
      const piece = bytes.toString('latin1', at, at + SEARCH_SLICE_BYTES);
      for (const watch of watches) {
        const refusal = watch(piece);
        if (refusal) return refusal;
      }
    }
    return undefined;
  };
}

/** What a server may undo before it reads the body. Clients also write such things as "utf-8" here, which none undoes. */
export function codingToUndo(header: string | undefined): Coding | Refusal | undefined {
  const coding = codingOf(header);
  if (coding === undefined || isCoding(coding)) return coding;
  const stacked = coding.split(/[\s,;]+/).some(isCoding);
  return stacked ? malformed(`The Content-Encoding is ${quote(coding)}, and must be one coding.`) : undefined;
}

export const TOO_LARGE_TO_SEARCH = overLimit(MAX_SEARCHED_BYTES);

/** Both as it is and decoded, since many servers ignore Content-Encoding. */
function search({ bytes, contentType, contentEncoding }: RequestBody): Refusal | undefined {
  if (bytes.length === 0) return undefined;
  const coding = codingToUndo(contentEncoding);
  if (coding instanceof Refusal) return coding;
  const refusal = watchBody(contentType)(bytes);
  if (refusal || !coding) return refusal;
  const plain = decodeAll(bytes, coding, MAX_SEARCHED_BYTES);
  return plain instanceof Refusal ? plain : watchBody(contentType)(plain);
}

/** For a body that is at hand, or the start of one. */
export function findOverride(body: RequestBody): Refusal | undefined {
  return (body.found.override ??= search(body) ?? false) || undefined;
}
