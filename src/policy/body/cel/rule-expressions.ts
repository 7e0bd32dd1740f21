import type { CelValue } from '@bufbuild/cel';
import type { FieldPath } from '../../../api/manifest.ts';
import type { RuleSpec } from '../../../api/permission.ts';
import { Refusal } from '../../../api/refusal.ts';
import { printable } from '../../../api/text.ts';
import { NameList } from '../../name-list.ts';
import type { Report } from '../../spec.ts';
import type { Content } from '../content.ts';
import type { Subject } from '../inspection.ts';
import { celLibrary } from '../libraries.ts';
import { compileExpression, type Expression, Failure, Scope } from './expression.ts';
import { compileSummary, renderSummary, type Summary } from './summary.ts';

interface Condition {
  readonly expression: Expression | undefined;
  readonly complaint: string;
}

const BODY_VARIABLES: ReadonlySet<string> = new Set(['body', 'graphql', 'mcp']);

function asBoolean(value: CelValue): boolean {
  if (typeof value !== 'boolean') throw new Error('its value is neither true nor false');
  return value;
}

function asCost(value: CelValue): number {
  const cost = celLibrary().isCelUint(value) ? value.value : value;
  if ((typeof cost === 'number' || typeof cost === 'bigint') && cost >= 0 && cost < Infinity) return Number(cost);
  throw new Error('its value is not a number from 0 up');
}

function readsBody(expression: Expression | undefined): boolean {
  return expression !== undefined && !BODY_VARIABLES.isDisjointFrom(expression.variables);
}

/** All the CEL of one rule. Its methods take the body as the rule reads it, or why it cannot. */
export class RuleExpressions {
  readsBody = false;
  readonly #conditions: readonly Condition[];
  readonly #when: Expression | undefined;
  readonly #summary: Summary | undefined;
  readonly #cost: Expression | undefined;
  readonly #repeatable: NameList;

  constructor({ conditions = [], approval, rateLimit, query, body }: RuleSpec, report: Report) {
    const compile = (text: string | undefined, ...field: FieldPath): Expression | undefined => {
      const expression = text === undefined ? undefined : compileExpression(text);
      if (typeof expression === 'string') report(field, expression);
      if (typeof expression !== 'object') return undefined;
      for (const name of ['graphql', 'mcp'] as const) {
        if (expression.variables.has(name) && !body?.[name]) report(field, `uses ${name}, which needs body.${name}`);
      }
      this.readsBody ||= readsBody(expression);
      return expression;
    };
    this.#conditions = conditions.map(({ expression, message }, at) => ({
      expression: compile(expression, 'conditions', at, 'expression'),
      complaint: (
        message ?? `The condition \`${printable(expression.trim().replace(/\s+/g, ' '), 300)}\` is not met`
      ).replace(/\.$/, ''),
    }));
    this.#when = compile(approval?.when, 'approval', 'when');
    this.#cost = compile(rateLimit?.cost, 'rateLimit', 'cost');
    this.#summary =
      approval?.summary === undefined
        ? undefined
        : compileSummary(
            approval.summary,
            (text) => compile(text, 'approval', 'summary'),
            (message) => report(['approval', 'summary'], message),
          );
    this.#repeatable = NameList.of(query?.repeatable);
  }

  /** A rule's approval and rate limit also bind calls that another rule allows, whose body this one may not read. */
  #evaluate<T>(
    expression: Expression,
    subject: Subject,
    content: Content | Refusal | undefined,
    finish: (value: CelValue) => T,
  ): T | Failure | Refusal {
    if (content instanceof Refusal && readsBody(expression)) return content;
    const readable = content instanceof Refusal ? undefined : content;
    return new Scope(subject, readable, this.#repeatable).evaluate(expression, finish);
  }

  judge(subject: Subject, content: Content | undefined): Refusal | undefined {
    if (this.#conditions.length === 0) return undefined;
    const scope = new Scope(subject, content, this.#repeatable);
    for (const { expression, complaint } of this.#conditions) {
      const result = expression ? scope.evaluate(expression, asBoolean) : false;
      if (result === true) continue;
      if (result instanceof Refusal) return result;
      return new Refusal('condition-failed', `${complaint}${result === false ? '' : ` (${result.cause})`}.`);
    }
    return undefined;
  }

  /** Only a plain false spares a call its approval. */
  when(subject: Subject, content: Content | Refusal | undefined): boolean {
    return !this.#when || this.#evaluate(this.#when, subject, content, asBoolean) !== false;
  }

  cost(subject: Subject, content: Content | Refusal | undefined): number | Refusal {
    const cost = this.#cost ? this.#evaluate(this.#cost, subject, content, asCost) : 1;
    if (!(cost instanceof Failure)) return cost;
    return new Refusal(
      'condition-failed',
      `The call's cost under the rate limit cannot be worked out (${cost.cause}).`,
    );
  }

  summary(subject: Subject, content: Content | Refusal | undefined): string | undefined {
    return (
      this.#summary &&
      renderSummary(this.#summary, (expression, finish) => this.#evaluate(expression, subject, content, finish))
    );
  }
}
