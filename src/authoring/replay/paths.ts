import { splitUrl } from '../../policy/canonical.ts';
import type { Grants } from '../../policy/grants.ts';
import { MASK } from '../../policy/mask-path.ts';
import { coversOrigin, parseOrigin } from '../../policy/origin.ts';
import { parsePathPattern } from '../../policy/path-pattern.ts';
import { commonPath } from '../overlap.ts';
import { type Call, grantOf, hasExactPath } from '../traffic/call.ts';
import { isTokenLike } from '../traffic/segments.ts';

/** Stands for a value that no rule lists. */
const UNLISTED = 'x7Qk9Zp2Lw4Vb8Nc';

/** Whether an event's `{id}` is a masked segment, and not the parameter of a rule that the path fitted. */
function isMasked(call: Call): boolean {
  if (call.observed !== undefined) return grantOf(call) === undefined;
  return call.rule === undefined || call.reason === 'path-not-allowed';
}

export function hidesPath(call: Call): boolean {
  return !hasExactPath(call) && /[{*…]/.test(call.path);
}

/**
 * One path for each way in which the agent's rules could tell apart the paths that an event may stand for. Undefined
 * for a path that was cut short.
 */
export function possiblePaths(call: Call, grants: Grants): string[] | undefined {
  const { path, origin } = call;
  if (!hidesPath(call)) return [path];
  let count = 0;
  const recorded = path.endsWith('…') ? '' : parsePathPattern(path.replaceAll(MASK, () => `{id${count++}}`));
  if (typeof recorded === 'string') return undefined;
  const plain = path.replace(/\{[^{}]*\}/g, UNLISTED);
  const paths = new Set(recorded.tail ? [plain.replace('**', `${UNLISTED}/`.repeat(12))] : [plain]);
  const masked = isMasked(call);
  const { scheme = '', authority = '' } = splitUrl(origin) ?? {};
  const site = parseOrigin(scheme, authority);
  for (const { origins, paths: patterns } of grants.permissions.flatMap(({ rules }) => rules)) {
    if (!site || !origins.some((pattern) => coversOrigin(pattern, site))) continue;
    for (const pattern of patterns) {
      const segments = commonPath(recorded, pattern, UNLISTED)?.map(encodeURIComponent);
      // A masked segment was like a token, so it was not a word that a rule lists.
      const possible =
        !masked || segments?.every((text, at) => typeof recorded.segments[at] === 'string' || isTokenLike(text));
      if (segments && possible) paths.add(`/${segments.join('/')}`);
    }
  }
  return [...paths];
}
