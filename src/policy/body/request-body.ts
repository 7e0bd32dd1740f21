import { isAscii, isUtf8 } from 'node:buffer';
import { Refusal } from '../../api/refusal.ts';
import { quote } from '../../api/text.ts';
import { METHOD_OVERRIDES } from '../query.ts';
import { codingOf, decode, overLimit } from './coding.ts';
import { type Document, isFields, JSON_NAMING, malformed } from './fields.ts';
import { parseForm } from './form.ts';
import { parseJson } from './json.ts';

export const EMPTY: Document = { value: undefined, naming: JSON_NAMING };

export const JSON_TYPE = /^application\/(?:json|[\w.+-]+\+json|x-amz-json-1\.[01])$/;
export const FORM_TYPE = 'application/x-www-form-urlencoded';

type Parser = (text: string) => Document | Refusal;

function parserFor(contentType: string): Parser | Refusal {
  const [type = '', ...parameters] = contentType.split(';').map((piece) => piece.trim().toLowerCase());
  if (type !== FORM_TYPE && !JSON_TYPE.test(type)) {
    const detail = `The rule inspects the body, so it must be JSON or a URL-encoded form, not ${quote(type)}.`;
    return new Refusal('content-type-not-allowed', detail);
  }
  // Any mention counts, since some servers search the whole header for the word.
  const other = parameters.find(
    (parameter) => parameter.includes('charset') && !/^charset=("?)utf-?8\1$/.test(parameter),
  );
  if (other !== undefined) return malformed(`The Content-Type has ${quote(other)}, and the only charset is UTF-8.`);
  return type === FORM_TYPE ? parseForm : parseJson;
}

export function overriding(key: string): Refusal {
  return malformed(`The body may not have ${quote(key)}, which overrides the method.`);
}

function methodOverride({ value, naming }: Document): Refusal | undefined {
  if (!isFields(value)) return undefined;
  const key = Object.keys(value).find((name) => METHOD_OVERRIDES.has(naming.readings(name)[0] as string));
  return key === undefined ? undefined : overriding(key);
}

function parse(bytes: Buffer, parser: Parser): Document | Refusal {
  const ascii = isAscii(bytes);
  if (!ascii && !isUtf8(bytes)) return malformed('The body is not valid UTF-8.');
  const text = bytes.toString(ascii ? 'latin1' : 'utf8');
  if (text.startsWith('\ufeff')) return malformed('The body starts with a byte order mark: leave it out.');
  const document = parser(text);
  return document instanceof Refusal ? document : (methodOverride(document) ?? document);
}

/** What searching a body found. It is small, so the gateway can search beforehand, in turns, and keep it. */
export interface Findings {
  /** Of the parts of a multipart form. */
  names?: readonly string[] | Refusal;
  override?: Refusal | false;
}

/** A request's body as it was sent, or the start of it for a git push. It is parsed when first asked for, and once. */
export class RequestBody {
  readonly bytes: Buffer;
  readonly contentEncoding: string | undefined;
  readonly contentType: string;
  readonly found: Findings;
  #document: Document | Refusal | undefined;
  /** The decoded size is at least this. */
  #size = 0;

  constructor(
    bytes: Buffer,
    contentType: string | undefined,
    contentEncoding: string | undefined,
    found: Findings = {},
  ) {
    this.found = found;
    this.bytes = bytes;
    this.contentEncoding = contentEncoding;
    this.contentType = contentType ?? '';
  }

  /** Rules have caps of their own, and each gets the answer that it would get alone. */
  document(maxBytes: number): Document | Refusal {
    if (this.bytes.length === 0) return EMPTY;
    if (!this.#document && this.#size <= maxBytes) this.#read(maxBytes);
    return this.#document && this.#size <= maxBytes ? this.#document : overLimit(maxBytes);
  }

  #read(maxBytes: number): void {
    const parser = parserFor(this.contentType);
    if (parser instanceof Refusal) {
      this.#document = parser;
      return;
    }
    const coding = codingOf(this.contentEncoding);
    const plain = coding === undefined ? this.bytes : decode(this.bytes, coding, maxBytes);
    if (!(plain instanceof Refusal)) {
      this.#size = plain.length;
      if (plain.length <= maxBytes) this.#document = parse(plain, parser);
    } else if (plain.reason === 'body-too-large') this.#size = maxBytes + 1;
    else this.#document = plain;
  }
}
