import type { CelResult, CelValue } from '@bufbuild/cel';
import { LRUCache } from 'lru-cache';
import type { Refusal } from '../../../api/refusal.ts';
import { errorMessage, printable } from '../../../api/text.ts';
import type { NameList } from '../../name-list.ts';
import type { Content } from '../content.ts';
import type { Subject } from '../inspection.ts';
import { celLibrary } from '../libraries.ts';
import { MAX_CEL_STEPS } from '../limits.ts';
import { Analysis, TOO_DEEP } from './analysis.ts';
import { environment, evaluating } from './environment.ts';
import { Evaluation } from './values.ts';
import { bind } from './variables.ts';

export interface Expression {
  readonly variables: ReadonlySet<string>;
  readonly literals: readonly string[];
  readonly plan: (bindings: Record<string, unknown>) => CelResult;
}

/** An expression has no value for this request. */
export class Failure {
  readonly cause: string;

  constructor(cause: string) {
    this.cause = cause;
  }
}

/** Parsing is slow, and the same few expressions recur over many rules and edits. */
const compiled = new LRUCache<string, Expression>({ max: 1000 });

/** The expression, or what is wrong with it. */
export function compileExpression(text: string): Expression | string {
  const known = compiled.get(text);
  if (known) return known;
  const { parse, plan } = celLibrary();
  let parsed;
  try {
    parsed = parse(text).expr;
  } catch (error) {
    if (error instanceof RangeError) return TOO_DEEP;
    return `is not CEL: ${printable(errorMessage(error).replace('<input>:', ''), 200)}`;
  }
  try {
    const analysis = new Analysis();
    const run = plan(environment(), analysis.rewrite(parsed)) as Expression['plan'];
    const expression = { variables: analysis.variables, literals: [...analysis.literals], plan: run };
    compiled.set(text, expression);
    return expression;
  } catch (error) {
    return printable(errorMessage(error), 400);
  }
}

/** One request, as expressions that share one budget see it. */
export class Scope {
  readonly #evaluation = new Evaluation();
  readonly #bindings: Record<string, unknown> = Object.create(null);
  readonly #subject: Subject;
  readonly #content: Content | undefined;
  readonly #repeatable: NameList;

  constructor(subject: Subject, content: Content | undefined, repeatable: NameList) {
    this.#subject = subject;
    this.#content = content;
    this.#repeatable = repeatable;
  }

  /** A Refusal if it read something that a server could read otherwise. `finish` turns the value into plain data. */
  evaluate<T>(expression: Expression, finish: (value: CelValue) => T): T | Failure | Refusal {
    const evaluation = this.#evaluation;
    for (const name of expression.variables) {
      this.#bindings[name] ??= bind(name, evaluation, this.#subject, this.#content, this.#repeatable);
    }
    evaluation.literals = expression.literals;
    const result = evaluating(evaluation, () => {
      const value = expression.plan(this.#bindings);
      if (celLibrary().isCelError(value)) return new Failure(printable(value.message, 200));
      try {
        return finish(value);
      } catch (error) {
        return new Failure(errorMessage(error));
      }
    });
    if (evaluation.budget.spent) return new Failure(`it takes more than ${MAX_CEL_STEPS} steps on this request`);
    return evaluation.doubt ?? result;
  }
}
