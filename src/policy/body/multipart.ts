import type { MultipartPart } from '@remix-run/multipart-parser';
import { Refusal } from '../../api/refusal.ts';
import { quote, quoteAll } from '../../api/text.ts';
import { NameList } from '../name-list.ts';
import { METHOD_OVERRIDES } from '../query.ts';
import { codingOf } from './coding.ts';
import { malformed } from './fields.ts';
import { readFieldName } from './form.ts';
import { multipartLibrary } from './libraries.ts';
import { MAX_MULTIPART_PARTS, MAX_PART_HEAD_BYTES, SEARCH_SLICE_BYTES } from './limits.ts';
import { overriding, type RequestBody } from './request-body.ts';

export const MULTIPART_TYPE = 'multipart/form-data';

export const LONG_PART_HEAD = malformed(`A part of the form has over ${MAX_PART_HEAD_BYTES} bytes of headers.`);

// Servers differ on escapes, repeats and the order of parameters, and some search a header for "name=" or "boundary="
// wherever it stands. So only the spellings that clients write pass.
const CONTENT_TYPE =
  /^[^;]+(?:; ?charset=(?:utf|UTF)-8)?; ?boundary=(?:[\w'+.-]+|"[\w'+./:=-]+")(?:; ?charset=(?:utf|UTF)-8)?$/;
// A server may end a file's name at a `;` or an escaped quote. Without a `=`, what follows gives it no other parameter.
const DISPOSITION =
  /^form-data; ?name=(?:"[^"\\;\p{Cc}]*"|[\w.+-]+)(?:; ?filename=(?:"[^"\\;\p{Cc}]*"|"(?:[^"\\=\p{Cc}]|\\[^=\p{Cc}])*"|[\w.+-]+))?(?:; ?filename\*=(?:utf|UTF)-8''[\w%.~+-]*)?$/u;
const PART_HEADERS: ReadonlyMap<string, RegExp> = new Map([
  ['content-disposition', DISPOSITION],
  ['content-type', /^(?!multipart\/)[\w.+-]+\/[\w.+-]+(?:; ?(?![\w-]*name)[\w-]+=(?:[\w.+-]+|"[\w.+, -]+"))*$/i],
  ['content-transfer-encoding', /^(?:binary|[78]bit)$/i],
  ['content-length', /^\d+$/],
]);

/** Work that pauses after each small piece, so that the gateway can serve other calls meanwhile. */
export type Steps<T> = Generator<void, T, void>;

function* partsOf(bytes: Buffer, boundary: string): Steps<MultipartPart[] | Refusal> {
  const { MultipartParser, MaxHeaderSizeExceededError, MaxPartsExceededError } = multipartLibrary();
  const limits = { maxParts: MAX_MULTIPART_PARTS, maxHeaderSize: MAX_PART_HEAD_BYTES, maxFileSize: bytes.length };
  try {
    const parser = new MultipartParser(boundary, limits);
    const parts: MultipartPart[] = [];
    for (let at = 0; at < bytes.length; at += SEARCH_SLICE_BYTES) {
      // Reading the headers throws unless they are UTF-8.
      for (const part of parser.write(bytes.subarray(at, at + SEARCH_SLICE_BYTES))) if (part.headers) parts.push(part);
      yield;
    }
    parser.finish();
    return parts;
  } catch (error) {
    if (error instanceof MaxPartsExceededError) return malformed(`The form has over ${MAX_MULTIPART_PARTS} parts.`);
    if (error instanceof MaxHeaderSizeExceededError) return LONG_PART_HEAD;
    return malformed('The body is not a whole multipart form with this boundary.');
  }
}

function* indexOf(bytes: Buffer, text: string, from: number): Steps<number> {
  for (let start = from; start < bytes.length; start += SEARCH_SLICE_BYTES) {
    const at = bytes.subarray(start, start + SEARCH_SLICE_BYTES + text.length).indexOf(text);
    yield;
    if (at !== -1) return start + at;
  }
  return -1;
}

/** Whether the parts, written out again, are the body. Then the library passed over nothing that a server may read. */
function* accountsFor(parts: readonly MultipartPart[], bytes: Buffer, boundary: string): Steps<boolean> {
  const delimiter = `--${boundary}`;
  const folded = (text: Buffer): string => text.toString('latin1').toLowerCase();
  let at = 0;
  for (const { headers, size } of parts) {
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    const head = Buffer.from(`${delimiter}\r\n${lines.join('')}\r\n`);
    if (folded(bytes.subarray(at, at + head.length)) !== folded(head)) return false;
    const end = at + head.length + size + '\r\n'.length;
    // Many servers take a delimiter after a bare line feed, or anywhere.
    if ((yield* indexOf(bytes, delimiter, at + delimiter.length)) !== end) return false;
    at = end;
  }
  const rest = bytes.toString('latin1', at, at + `${delimiter}--\r\n`.length + 1);
  return rest === `${delimiter}--` || rest === `${delimiter}--\r\n`;
}

function judgeHeaders({ headers, size }: MultipartPart): Refusal | undefined {
  for (const [name, value = ''] of Object.entries(headers)) {
    if (PART_HEADERS.get(name)?.test(value) && (name !== 'content-length' || Number(value) === size)) continue;
    return malformed(`A part of the form has ${quote(`${name}: ${value}`)}, which servers read in different ways.`);
  }
  return undefined;
}

function nameOf({ name = '' }: MultipartPart): string | Refusal {
  const readings = readFieldName(name);
  if (readings instanceof Refusal) return readings;
  return METHOD_OVERRIDES.has(readings[0] as string) ? overriding(name) : name;
}

/** The names of a form's parts, unless no rule could allow the form. */
export function* namesIn({ bytes, contentType, contentEncoding }: RequestBody): Steps<string[] | Refusal> {
  if (contentType.split(';', 1)[0]?.trim().toLowerCase() !== MULTIPART_TYPE)
    return new Refusal('content-type-not-allowed', `The rule lists fields, so the body must be ${MULTIPART_TYPE}.`);
  if (codingOf(contentEncoding) !== undefined) return malformed('A multipart form may not be compressed.');
  const boundary = CONTENT_TYPE.test(contentType) && multipartLibrary().getMultipartBoundary(contentType);
  if (!boundary || /boundary=/i.test(boundary))
    return malformed('The Content-Type must have one plain boundary, and no other parameter but a charset of UTF-8.');
  const parts = yield* partsOf(bytes, boundary);
  if (parts instanceof Refusal) return parts;
  if (!(yield* accountsFor(parts, bytes, boundary))) {
    return malformed(
      'The form must have CRLF line ends, each header once, nothing around its parts, and its boundary in none of them.',
    );
  }
  const names: string[] = [];
  for (const part of parts) {
    const name = judgeHeaders(part) ?? nameOf(part);
    if (name instanceof Refusal) return name;
    names.push(name);
    yield;
  }
  return names;
}

function atOnce<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Judges the names of a form's parts. What they hold is not read. */
export function compileMultipart(fields: readonly string[]): (body: RequestBody) => Refusal | undefined {
  const listed = new NameList(fields);
  return (body) => {
    if (body.bytes.length === 0) return undefined;
    const names = (body.found.names ??= atOnce(namesIn(body)));
    if (names instanceof Refusal) return names;
    const other = names.find((name) => !listed.has(name));
    if (other === undefined) return undefined;
    return new Refusal('schema-failed', `The form may not have ${quote(other)}, only ${quoteAll(fields)}.`);
  };
}
