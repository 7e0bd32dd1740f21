const DECIMAL = /^-?(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([-+]?\d+))?$/;

/** Above every 64-bit integer, so that no server reads it with more digits than a double has. */
const BEYOND_INTEGERS = 2 ** 64;

/** Significant digits and exponent, which are equal for equal numbers. */
function normalForm(text: string): string | undefined {
  const [, whole, fraction = '', exponent = '0'] = DECIMAL.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const digits = whole + fraction;
  const first = digits.search(/[1-9]/);
  if (first === -1) return '0';
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return `${digits.slice(first, end)}e${Number(exponent) + whole.length - first}`;
}

/**
 * The number that a decimal text means, or undefined if comparing the double could give another answer than comparing
 * the text: 100.00000000000000001 would pass for 100, and one 64-bit id for its neighbour.
 */
export function exactNumber(text: string): number | undefined {
  const value = Number(text);
  const size = Math.abs(value);
  if (!Number.isFinite(value) || (size > Number.MAX_SAFE_INTEGER && size <= BEYOND_INTEGERS)) return undefined;
  const shortest = String(value);
  return shortest === text || normalForm(shortest) === normalForm(text) ? value : undefined;
}
