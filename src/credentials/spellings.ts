/**
 * Anything shorter, such as the password "x" beside a key in the user name, turns up in answers by chance. Masking
 * it would corrupt them, and show what it is.
 */
export const MIN_MASKED_BYTES = 6;
/** A key's last line can be short enough to turn up by chance, and is no use without the others. */
const MIN_KEY_LINE = 32;
/** In a stored "Token abc…" the word after the scheme is the secret, if it is long enough to be one. */
const AFTER_SCHEME = /^\S+ (\S{16,})$/;
/** Base64 is whole without its padding, which servers drop, or escape in more ways than can be listed. */
const BEFORE_PADDING = /^([^=]{16,})={1,2}$/;

/** Escapes all but the unreserved characters of RFC 3986. */
export function percentEncode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function formEncode(text: string): string {
  return new URLSearchParams({ '': text }).toString().slice(1);
}

function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

const ENTITIES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** One line of text as it stands, and as common servers write it into a URL, JSON or markup. */
export function spellingsOf(value: string): string[] {
  const percent = percentEncode(value);
  const json = JSON.stringify(value).slice(1, -1);
  const asciiJson = json.replace(/[\x80-\uffff]/g, unicodeEscape);
  const markup = value.replace(/[&<>"]/g, (mark) => ENTITIES[mark] as string);
  const [, part] = AFTER_SCHEME.exec(value) ?? BEFORE_PADDING.exec(value) ?? [];
  if (Buffer.byteLength(value) < MIN_MASKED_BYTES) return [];
  return [
    value,
    percent,
    percent.replace(/%../g, (escape) => escape.toLowerCase()),
    percent.replaceAll('%2F', '/'), // Python
    encodeURIComponent(value),
    encodeURIComponent(percent), // A URL inside another's query
    formEncode(value),
    json,
    asciiJson, // Python
    asciiJson.replaceAll('/', '\\/'), // PHP
    json.replace(/[<>&]/g, unicodeEscape), // Go
    json.replace(/[<>&=']/g, unicodeEscape), // Gson
    json.replaceAll('+', '\\u002B'), // .NET
    markup,
    markup.replaceAll('&quot;', '&#34;').replaceAll("'", '&#39;').replaceAll('+', '&#43;'), // Go
    markup.replaceAll("'", '&#x27;'), // Python
    markup.replaceAll("'", '&#x27;').replaceAll('+', '&#x2B;'), // .NET
    markup.replaceAll("'", '&#39;').replaceAll('/', '&#x2F;'), // Mustache
    ...(part === undefined ? [] : spellingsOf(part)),
  ];
}

/** A key is looked for line by line, which finds it however its line ends are written. */
export function keyLines(pem: string): string[] {
  // One file often holds a key and its chain. Certificates are public, and answers have good reason to hold them.
  const key = pem.replace(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g, '');
  return key.split(/\s+/).filter((line) => line.length >= MIN_KEY_LINE);
}
