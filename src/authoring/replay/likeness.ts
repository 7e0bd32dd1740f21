import { loosen, matchPath, type PathPattern, type Template } from '../../policy/path-pattern.ts';
import type { Snapshot } from '../../policy/snapshot.ts';
import { type Call, fateOf, hasBody, hasExactPath } from '../traffic/call.ts';
import { GIT_PROBE } from './content.ts';

/** Nothing in it that the matcher decodes, splits at or takes for a dot segment. */
const PLAIN_SEGMENT = /^\w[\w.:@-]*$/;

/**
 * Judging a call takes far longer than reading it, and most calls differ only in ids and sizes that no rule names.
 * Calls that a policy cannot tell apart, unless an expression reads their path, get the same key.
 */
export class Likeness {
  /** Lower-cased, as approvals bind them. git's own segments count whether or not a rule lists them. */
  readonly #literals = new Set(['info', 'refs', 'git-upload-pack']);
  /** The segments such as `{name}.tgz`, each as a pattern of its own. */
  readonly #templates: readonly PathPattern[];
  readonly #sizes: readonly number[];

  constructor({ permissions }: Snapshot) {
    const rules = [...permissions.values()].flatMap((permission) => permission.rules);
    const templates = new Map<string, Template>();
    for (const pattern of rules.flatMap(({ paths }) => paths)) {
      for (const part of [...pattern.segments, ...loosen(pattern).segments]) {
        if (typeof part === 'string') this.#literals.add(part.toLowerCase());
        else if (part.literals.some(Boolean)) templates.set(part.literals.join('\0'), part);
      }
    }
    this.#templates = Array.from(templates.values(), (part) => ({ text: '', segments: [part], tail: false }));
    const limits = rules.flatMap(({ body }) => body?.maxBytes ?? []);
    this.#sizes = [...new Set([GIT_PROBE.length - 1, GIT_PROBE.length, ...limits])].sort((a, b) => a - b);
  }

  keyOf(call: Call): string {
    const { namespace, serviceAccount, credential, autoAttached, method, origin, address, path, rule } = call;
    const { queryNames, headerNames, websocket, contentType, operations, requestBytes = 0 } = call;
    const shape = path.split('/').map((segment) => this.#classOf(segment));
    const size = hasBody(call) ? this.#sizes.findIndex((limit) => requestBytes <= limit) : '';
    // These two are decoded text, which can hold any separator.
    const free = (queryNames ?? operations) && JSON.stringify([queryNames, operations]);
    const caller = `${namespace} ${serviceAccount} ${credential} ${autoAttached}`;
    const recorded = `${fateOf(call)} ${hasExactPath(call)} ${rule} ${call.observed ?? call.reason}`;
    const details = `${headerNames?.join()} ${websocket} ${contentType} ${size} ${free}`;
    return `${caller} ${recorded} ${method} ${origin} ${address} ${shape.join('/')} ${details}`;
  }

  #classOf(segment: string): string {
    const lower = segment.toLowerCase();
    if (this.#literals.has(lower) || !PLAIN_SEGMENT.test(segment)) return segment;
    // No path holds a `?`.
    let fitted = '?';
    for (const template of this.#templates) {
      fitted +=
        Number(matchPath(template, [segment]) !== undefined) + 2 * Number(matchPath(template, [lower]) !== undefined);
    }
    return fitted;
  }
}
