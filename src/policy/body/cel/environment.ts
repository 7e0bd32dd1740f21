import type { CelEnv, CelFunc, CelList, CelValue } from '@bufbuild/cel';
import { quote } from '../../../api/text.ts';
import { celExtensions, celLibrary, once } from '../libraries.ts';
import { MAX_NEEDLE_LENGTH } from '../limits.ts';
import { exactNumber } from '../number.ts';
import { compilePattern } from '../pattern.ts';
import { type Evaluation, ListView } from './values.ts';

/** Functions that compiling puts into an expression. No author can write their names. */
export const WEIGH = '@weigh';
export const STEP = '@step';
export const AS_MAP = 'has';
export const NEEDLE = '@needle';

/** Their results can be thousands of times their arguments' size. */
const UNBOUNDED_EXTENSIONS: ReadonlySet<string> = new Set(['replace', 'format']);

let running: Evaluation;

/** The library gives functions no context, and evaluating is synchronous. */
export function evaluating<T>(evaluation: Evaluation, evaluate: () => T): T {
  running = evaluation;
  // The library makes an Error of every failed step, and an agent can make each step of a loop fail.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return evaluate();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function meters(): CelFunc[] {
  const { celFunc, celMethod, CelScalar, listType, mapType } = celLibrary();
  const { BOOL, DYN, INT, STRING } = CelScalar;
  const [LIST, MAP] = [listType(DYN), mapType(DYN, DYN)];
  return [
    celFunc(WEIGH, [DYN], DYN, (value) => running.weigh(value as CelValue)),
    celFunc(STEP, [INT, BOOL], BOOL, (steps, more) => {
      running.budget.spend(Number(steps));
      return more;
    }),
    celFunc(NEEDLE, [STRING], STRING, (text) => {
      if (text.length > MAX_NEEDLE_LENGTH) throw new Error(`cannot search for over ${MAX_NEEDLE_LENGTH} characters`);
      return text;
    }),
    celFunc(AS_MAP, [MAP], MAP, (map) => map),
    celFunc('_+_', [LIST, LIST], LIST, (left, right) => ListView.concat(running, left, right) as unknown as CelList),
    celMethod('matches', STRING, [STRING], BOOL, function (source) {
      const pattern = compilePattern(source);
      if (typeof pattern === 'string') throw new Error(pattern);
      return pattern.test(this, running.budget);
    }),
  ];
}

/** The library reads "", " 1", "0x10" and "NaN" as JavaScript does, and the upstream will not. */
function strictConversions(): CelFunc[] {
  const { celFunc, CelScalar, celUint } = celLibrary();
  const { DOUBLE, INT, STRING, UINT } = CelScalar;
  const integer = (text: string, fit: (bits: number, value: bigint) => bigint): bigint => {
    if (/^(?:0|-?[1-9]\d{0,19})$/.test(text) && fit(64, BigInt(text)) === BigInt(text)) return BigInt(text);
    throw new Error(`${quote(text)} is not a plain whole number`);
  };
  return [
    celFunc('int', [STRING], INT, (text) => integer(text, (bits, value) => BigInt.asIntN(bits, value))),
    celFunc('uint', [STRING], UINT, (text) => celUint(integer(text, (bits, value) => BigInt.asUintN(bits, value)))),
    celFunc('double', [STRING], DOUBLE, (text) => {
      const value = exactNumber(text);
      if (value === undefined) throw new Error(`${quote(text)} is not a plain number that can be compared exactly`);
      return value;
    }),
  ];
}

/** Every JSON number is a double, and authors write `body.amount / 100`. */
function mixedArithmetic(): CelFunc[] {
  const { celFunc, CelScalar } = celLibrary();
  const { DOUBLE, INT } = CelScalar;
  const operators: Record<string, (left: number, right: number) => number> = {
    '_+_': (left, right) => left + right,
    '_-_': (left, right) => left - right,
    '_*_': (left, right) => left * right,
    '_/_': (left, right) => left / right,
  };
  return Object.entries(operators).flatMap(([name, apply]) => [
    celFunc(name, [DOUBLE, INT], DOUBLE, (left, right) => apply(left, Number(right))),
    celFunc(name, [INT, DOUBLE], DOUBLE, (left, right) => apply(Number(left), right)),
  ]);
}

export const environment = once((): CelEnv => {
  const strings = celExtensions().strings.filter(({ name }) => !UNBOUNDED_EXTENSIONS.has(name));
  return celLibrary().celEnv({ funcs: [...strings, ...meters(), ...strictConversions(), ...mixedArithmetic()] });
});
