import { domainToASCII } from 'node:url';
import type { FormatName } from 'ajv-formats';
import type { Budget } from '../budget.ts';
import { formatsLibrary } from '../libraries.ts';

interface Format {
  /** The types of value of which it says anything. */
  readonly about: readonly string[];
  readonly fits: (value: never) => boolean;
  /** Enough that a whole budget of its worst text takes about as long as one of a pattern. */
  readonly stepsPerCharacter: number;
}

type TextCheck = (text: string) => boolean;

/** As DNS has it, with a final dot. Punycode takes quadratic time. */
const LONGEST_HOSTNAME = 254;

/** What each text is charged, beside its characters. Any other value is one step. */
const STEPS = 8;

/** As protobuf's JSON reads it. Google's APIs ask for the URL alphabet, often without padding. */
const BASE64 = /^[\w+/-]*={0,2}$/;
const BEYOND_ASCII = /[\xa0-\uffff]+/g;
/** Protobuf's JSON and all forms write numbers as strings. */
const INTEGER = /^-?\d{1,20}$/;
const DECIMAL = /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;
const LARGEST_FLOAT = 3.4028235e38;

function standard(name: FormatName): TextCheck {
  return (text) => {
    const format = formatsLibrary().fullFormats[name] as RegExp | TextCheck | { validate: TextCheck };
    if ('test' in format) return format.test(text);
    return typeof format === 'function' ? format(text) : format.validate(text);
  };
}

/** The library has no international formats. Each takes characters beyond ASCII where its twin takes `standIn`. */
function international(twin: FormatName, standIn: string): TextCheck {
  return (text) => standard(twin)(text.replace(BEYOND_ASCII, standIn));
}

function isIdnHostname(text: string): boolean {
  if (text.length > LONGEST_HOSTNAME) return false;
  return international('hostname', 'a')(text) && standard('hostname')(domainToASCII(text));
}

function isBase64(text: string): boolean {
  const rest = text.length % 4;
  return (text.endsWith('=') ? rest === 0 : rest !== 1) && BASE64.test(text);
}

function textual(fits: TextCheck, stepsPerCharacter = 1 / 2): Format {
  return { about: ['string'], fits, stepsPerCharacter };
}

function numeric(fits: (value: number | string) => boolean): Format {
  return { about: ['number', 'string'], fits, stepsPerCharacter: 1 / 2 };
}

function integer(bits: number, wrap: (bits: number, value: bigint) => bigint): Format {
  return numeric((value) => {
    const whole = typeof value === 'number' ? Number.isInteger(value) : INTEGER.test(value);
    return whole && wrap(bits, BigInt(value)) === BigInt(value);
  });
}

function real(largest: number): Format {
  return numeric((value) => (typeof value === 'number' || DECIMAL.test(value)) && Math.abs(Number(value)) <= largest);
}

const signed = (bits: number): Format => integer(bits, (width, value) => BigInt.asIntN(width, value));
const unsigned = (bits: number): Format => integer(bits, (width, value) => BigInt.asUintN(width, value));

const STANDARD = `date date-time duration email hostname ipv4 ipv6 json-pointer relative-json-pointer time uri
  uri-reference uri-template uuid`.split(/\s+/) as FormatName[];

/** Those of JSON Schema 2020-12 and OpenAPI 3.0, and a few that descriptions often have. */
export const FORMATS: ReadonlyMap<string, Format> = new Map([
  ...STANDARD.map((name) => [name, textual(standard(name))] as const),
  // It is never run. Parsing many groups of one name takes quadratic time, so the budget must end it early.
  ['regex', textual(standard('regex'), 64)],
  ['iri', textual(international('uri', '%80'), 2)],
  ['iri-reference', textual(international('uri-reference', '%80'), 2)],
  ['idn-email', textual(international('email', 'a'), 2)],
  ['idn-hostname', textual(isIdnHostname, 2)],
  // The library's `url` takes more than linear time, and its `byte` passes any text that has one line of base64.
  ['url', textual(standard('uri'))],
  ['byte', textual(isBase64, 1 / 32)],
  // OpenAPI defines these as any string.
  ['binary', textual(() => true, 0)],
  ['password', textual(() => true, 0)],
  ...[8, 16, 32, 64].flatMap((bits) => [
    [`int${bits}`, signed(bits)] as const,
    [`uint${bits}`, unsigned(bits)] as const,
  ]),
  ['unix-time', signed(64)],
  ['float', real(LARGEST_FLOAT)],
  ['double', real(Number.MAX_VALUE)],
]);

export function fitsFormat(name: string, value: unknown, budget: Budget): boolean {
  const { about, fits, stepsPerCharacter } = FORMATS.get(name) as Format;
  budget.spend(typeof value === 'string' ? STEPS + value.length * stepsPerCharacter : 1);
  return !about.includes(typeof value) || fits(value as never);
}
