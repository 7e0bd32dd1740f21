import { methodLetters, OVERRIDDEN, spellings, type Watch } from './name.ts';

const ESCAPE = '\\\\u00';
const SPELT = spellings('_', ESCAPE) + methodLetters(ESCAPE);
const NAME = new RegExp(`^${SPELT}$`, 'i');
const QUOTED_NAME = new RegExp(`"${SPELT}"`, 'i');
/** With every letter escaped. */
const LONGEST = 42;

const [QUOTE, BACKSLASH, OPEN_OBJECT, OPEN_ARRAY] = Buffer.from('"\\{[');
const START = /[^ \t\r\n\xef\xbb\xbf]/g;
const TOKEN = /[^ \t\r\n]/g;
/** All that changes neither depth nor state: punctuation, numbers, and short plain strings that are not the name. */
const PLAIN = /[^"{}[\]]*(?:"(?!_)[^"\\]{0,40}"[^"{}[\]]*)*/y;

function find(pattern: RegExp, text: string, from: number): number {
  pattern.lastIndex = from;
  return pattern.test(text) ? pattern.lastIndex - 1 : -1;
}

/** Whether an odd number of backslashes, none of them before `from`, ends at `end`. */
function isEscaped(text: string, from: number, end: number): boolean {
  let at = end;
  while (at > from && text.charCodeAt(at - 1) === BACKSLASH) at--;
  return (end - at) % 2 === 1;
}

function closingQuote(text: string, from: number): number {
  let at = text.indexOf('"', from);
  while (at !== -1 && isEscaped(text, from, at)) at = text.indexOf('"', at + 1);
  return at;
}

/** Counts brackets outside strings, and leaves the search for the next quote or bracket to the engine. */
function followDepth(): Watch {
  let state: 'start' | 'between' | 'string' | 'named' | 'done' = 'start';
  let depth = 0;
  /** The start of the present string, in the outermost object. */
  let key = '';
  /** The last piece ended inside an escape. */
  let escaped = false;
  return (text) => {
    for (let at = 0; at < text.length && state !== 'done';) {
      if (state === 'between') {
        at = find(PLAIN, text, at) + 1;
        if (at === text.length) break;
        const code = text.charCodeAt(at++);
        if (code === QUOTE) state = 'string';
        else depth += code === OPEN_OBJECT || code === OPEN_ARRAY ? 1 : -1;
        if (depth === 0) state = 'done';
      } else if (state === 'string') {
        const from = at + Number(escaped);
        const end = closingQuote(text, from);
        if (depth === 1 && key.length <= LONGEST)
          key += text.slice(at, Math.min(end === -1 ? text.length : end, at + LONGEST + 1));
        escaped = end === -1 && isEscaped(text, from, text.length);
        if (end === -1) break;
        state = depth === 1 && NAME.test(key) ? 'named' : 'between';
        key = '';
        at = end + 1;
      } else {
        at = find(state === 'start' ? START : TOKEN, text, at);
        if (at === -1) break;
        if (state === 'named' && text[at] === ':') return OVERRIDDEN;
        state = state === 'named' || text[at] === '{' ? 'between' : 'done';
      }
    }
    return undefined;
  };
}

/** For a key of the outermost object. Syntax is left to the server. */
export function watchJson(): Watch {
  const follow = followDepth();
  let first: string | undefined;
  return (piece) => {
    // Most bodies are one piece without the name, and then no depth is needed.
    if (first === undefined && !QUOTED_NAME.test(piece)) return void (first = piece);
    const refusal = follow(first ?? '') ?? follow(piece);
    first = '';
    return refusal;
  };
}
