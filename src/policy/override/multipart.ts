import type { Refusal } from '../../api/refusal.ts';
import { malformed } from '../body/fields.ts';
import { MAX_BOUNDARY_LENGTH, MAX_PART_HEAD_BYTES } from '../body/limits.ts';
import { LONG_PART_HEAD } from '../body/multipart.ts';
import { formName, OVERRIDDEN, type Watch } from './name.ts';

const BOUNDARY = /^boundary=(?:([\w!#$%&'*+./:=?@^|~-]+)|"([\w!#$%&'()*+./:=?@^|~ -]+)(?<! )")(?:;|$)/i;
/** It starts afresh at each repeat of the word, which would else take quadratic time. */
const SECOND_BOUNDARY = /boundary(?:(?!boundary)[^;])*=/i;

/**
 * Servers find a part's name in different places, so this is any parameter or header whose value is the name. PHP joins
 * folded lines anywhere, and Rack drops backslashes and takes a Content-ID for a name.
 */
const NAMED = new RegExp(`(?:(?<!filename)=|:)[\\s"'[\\]\\\\]*${formName('[\\r\\n\\\\]*')}[^\\w.-]`, 'i');
/** PHP ends a line at NUL, Rack drops escape sequences, and Go and Java decode names. */
const DISGUISED = /[^\t\r\n -\xff]|;\s*name\s*(?:\*|=\s*"?=\?)/i;
/** Rack 2 finds headers after a closing delimiter, and past bare line feeds. A long run may end in the name, so counts. */
const NAMED_LATER = new RegExp(
  `(?:;\\s?name=|content-id:)[\\s"[\\]\\\\]{0,32}(?:${formName('\\\\?')}[^\\w.-]|(?<=[\\s"[\\]\\\\]{32}))`,
  'i',
);
/** More than the longest match of that. */
const OVERLAP = 128;

const UNCLEAR_BOUNDARY = malformed(
  `The Content-Type must have one plain boundary, of at most ${MAX_BOUNDARY_LENGTH} characters.`,
);
const UNCLEAR_HEAD = malformed('A part of the form has a control character in its headers, or an encoded name.');

/** Undefined unless all servers find the same one. PHP starts at the first "boundary", in lower case if there is one. */
function boundaryOf(contentType: string): string | undefined {
  const at = contentType.search(/boundary/i);
  const [parameter, plain, quoted] = BOUNDARY.exec(contentType.slice(at)) ?? [];
  if (parameter === undefined || SECOND_BOUNDARY.test(contentType.slice(at + 1))) return undefined;
  return parameter.startsWith('boundary') || !contentType.includes('boundary') ? (plain ?? quoted) : undefined;
}

/** Where the delimiter next stands before white space or NUL. Some servers take one in the middle of a line. */
function nextDelimiter(text: string, delimiter: string, from: number): number {
  let at = text.indexOf(delimiter, from);
  while (at !== -1 && !(text.charCodeAt(at + delimiter.length) <= 0x20)) at = text.indexOf(delimiter, at + 1);
  return at;
}

/** The length of the delimiter and headers with which `text` starts, or -1 if they do not end in it. */
function headLength(text: string, delimiter: string): number {
  const next = nextDelimiter(text, delimiter, 1);
  const part = next === -1 ? text : text.slice(0, next);
  // Rack takes an empty line straight after a delimiter for the first of the headers.
  const blank =
    part[delimiter.length] === '\n' ? part.search(/\n\r?\n/) : part.indexOf('\r\n\r\n', part.indexOf('\n') + 1);
  return blank === -1 ? next : blank + 1;
}

/**
 * For the headers of a form's parts. It takes for headers whatever any server does, where a parser would have one
 * reading, and passes over what the parts hold.
 */
export function watchMultipart(contentType: string): Watch {
  const boundary = boundaryOf(contentType);
  if (boundary === undefined || boundary.length > MAX_BOUNDARY_LENGTH) return () => UNCLEAR_BOUNDARY;
  const delimiter = `--${boundary}`;
  const longestHead = `${delimiter}\r\n\r\n\r\n`.length + MAX_PART_HEAD_BYTES;
  let rest = '';
  /** The end of what came before, once a delimiter has lacked its CRLF. Google's clients write bare line feeds. */
  let loose: string | undefined;

  function searchLoosely(text: string): Refusal | undefined {
    // Any amount of white space may stand around the name, and only so much is carried over.
    const joined = ((loose ?? '') + text).replace(/\s{2,}/g, ' ');
    loose = joined.slice(-OVERLAP);
    return NAMED_LATER.test(joined) ? OVERRIDDEN : undefined;
  }

  return (piece) => {
    if (loose !== undefined && searchLoosely(piece)) return OVERRIDDEN;
    const text = rest + piece;
    for (let from = 0; ;) {
      const start = text.indexOf(delimiter, from);
      const after = text[start + delimiter.length];
      if (start === -1 || after === undefined) return void (rest = text.slice(-delimiter.length));
      from = start + 1;
      if (after !== '\r' && loose === undefined && searchLoosely(text.slice(start))) return OVERRIDDEN;
      if (after > ' ') continue;
      const ahead = text.slice(start, start + longestHead);
      const length = headLength(ahead, delimiter);
      const head = length === -1 ? ahead : ahead.slice(0, length);
      if (NAMED.test(head)) return OVERRIDDEN;
      if (DISGUISED.test(head)) return UNCLEAR_HEAD;
      if (length === -1) return ahead.length === longestHead ? LONG_PART_HEAD : void (rest = ahead);
    }
  };
}
