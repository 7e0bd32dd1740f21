import type { parse } from '@bufbuild/cel';
import { quote } from '../../../api/text.ts';
import { MAX_CEL_LOOP_NESTING, MAX_CEL_NESTING, MAX_SEPARATOR_LENGTH } from '../limits.ts';
import { compilePattern } from '../pattern.ts';
import { AS_MAP, environment, NEEDLE, STEP, WEIGH } from './environment.ts';
import { VARIABLES } from './variables.ts';

type Expr = ReturnType<typeof parse>['expr'];
type Kind<Case> = Extract<Expr['exprKind'], { case: Case }>['value'];

export const TOO_DEEP = `nests more than ${MAX_CEL_NESTING} operations`;

const TYPE_NAMES: ReadonlySet<string> = new Set('bool bytes double int list map null_type string type uint'.split(' '));

/** The planner knows these itself. They pass values on without looking into them. */
const CONTROL: ReadonlySet<string> = new Set(['_&&_', '_||_', '_?_:_', '_[_]', '@not_strictly_false']);

const SEARCHES: ReadonlySet<string> = new Set(['contains', 'indexOf', 'lastIndexOf', 'split']);

function node(like: Expr, exprKind: Expr['exprKind']): Expr {
  return { $typeName: 'cel.expr.Expr', id: like.id, exprKind };
}

function call(name: string, ...args: [Expr, ...Expr[]]): Expr {
  return node(args[0], { case: 'callExpr', value: { $typeName: 'cel.expr.Expr.Call', function: name, args } });
}

function constant(like: Expr, constantKind: Kind<'constExpr'>['constantKind']): Expr {
  return node(like, { case: 'constExpr', value: { $typeName: 'cel.expr.Constant', constantKind } });
}

function literalOf(expr: Expr | undefined): string | undefined {
  const constantKind = expr?.exprKind.case === 'constExpr' ? expr.exprKind.value.constantKind : undefined;
  return constantKind?.case === 'stringValue' ? constantKind.value : undefined;
}

function weighed(expr: Expr): Expr {
  return expr.exprKind.case === 'constExpr' ? expr : call(WEIGH, expr);
}

/** Checks a parsed expression, and rewrites it to count its own work. Throws what is wrong with it. */
export class Analysis {
  readonly variables = new Set<string>();
  readonly literals = new Set<string>();
  #nodes = 0;
  #depth = 0;

  /** `locals` are the variables of the enclosing loops, two for each. */
  rewrite(expr: Expr | undefined, locals: readonly string[] = []): Expr {
    this.#nodes++;
    if (this.#depth++ > MAX_CEL_NESTING) throw new Error(TOO_DEEP);
    const rewritten = this.#byKind(expr, locals);
    this.#depth--;
    return rewritten;
  }

  #byKind(expr: Expr | undefined, locals: readonly string[]): Expr {
    switch (expr?.exprKind.case) {
      case 'constExpr': {
        const literal = literalOf(expr);
        if (literal !== undefined) this.literals.add(literal);
        return expr;
      }
      case 'identExpr':
        this.#identifier(expr.exprKind.value.name, locals);
        return expr;
      case 'selectExpr':
        return this.#select(expr, expr.exprKind.value, locals);
      case 'callExpr':
        this.#call(expr.exprKind.value, locals);
        return expr;
      case 'listExpr':
        expr.exprKind.value.elements = expr.exprKind.value.elements.map((item) => this.rewrite(item, locals));
        return expr;
      case 'structExpr':
        this.#map(expr.exprKind.value, locals);
        return expr;
      case 'comprehensionExpr':
        this.#loop(expr.exprKind.value, locals);
        return expr;
      default:
        throw new Error('is incomplete');
    }
  }

  #identifier(name: string, locals: readonly string[]): void {
    if (locals.includes(name) || TYPE_NAMES.has(name)) return;
    if (!VARIABLES.has(name)) throw new Error(`uses ${quote(name)}, which is not ${[...VARIABLES.keys()].join(', ')}`);
    this.variables.add(name);
  }

  #select(expr: Expr, select: Kind<'selectExpr'>, locals: readonly string[]): Expr {
    const operand = this.rewrite(select.operand, locals);
    const variable = operand.exprKind.case === 'identExpr' ? operand.exprKind.value.name : '';
    const fields = locals.includes(variable) ? undefined : VARIABLES.get(variable);
    if (fields && !fields.includes(select.field)) {
      const choice = fields.length > 0 ? `has only ${fields.join(', ')}` : `is a list: use ${variable}.all(x, ...)`;
      throw new Error(`uses ${variable}.${select.field}, but ${variable} ${choice}`);
    }
    select.operand = operand;
    if (!select.testOnly) return expr;
    // The library's `has` is false of what is not a map, so `!has(body.admin)` would hold for `[{"admin": true}]`.
    return call('@in', constant(expr, { case: 'stringValue', value: select.field }), call(AS_MAP, operand));
  }

  #call(invoked: Kind<'callExpr'>, locals: readonly string[]): void {
    const name = invoked.function;
    const control = CONTROL.has(name);
    if (name === AS_MAP) throw new Error('must give has() a field, as in has(body.amount)');
    if (!control && !environment().funcs.find(name)) throw new Error(`calls ${quote(name)}, which is not a function`);
    const literal = literalOf(invoked.args[0]);
    if (name === 'matches') {
      const pattern = invoked.target && literal !== undefined ? compilePattern(literal) : undefined;
      if (pattern === undefined) throw new Error("must write its pattern out, as in text.matches('^a+$')");
      if (typeof pattern === 'string') throw new Error(`has a pattern that ${pattern}`);
    }
    if (name === 'join' && invoked.args.length > 0 && (literal?.length ?? Infinity) > MAX_SEPARATOR_LENGTH) {
      throw new Error(`must write the separator of join() out, in at most ${MAX_SEPARATOR_LENGTH} characters`);
    }
    const argument = (expr: Expr): Expr => (control ? this.rewrite(expr, locals) : weighed(this.rewrite(expr, locals)));
    invoked.target &&= argument(invoked.target);
    invoked.args = invoked.args.map((expr, at) =>
      at === 0 && SEARCHES.has(name) ? call(NEEDLE, argument(expr)) : argument(expr),
    );
  }

  #map({ messageName, entries }: Kind<'structExpr'>, locals: readonly string[]): void {
    if (messageName !== '') throw new Error(`builds a ${quote(messageName)}, and there are no message types`);
    for (const entry of entries) {
      if (entry.keyKind.case === 'mapKey') entry.keyKind.value = weighed(this.rewrite(entry.keyKind.value, locals));
      entry.value = this.rewrite(entry.value, locals);
    }
  }

  #loop(loop: Kind<'comprehensionExpr'>, locals: readonly string[]): void {
    if (locals.length >= 2 * MAX_CEL_LOOP_NESTING) throw new Error(`nests more than ${MAX_CEL_LOOP_NESTING} loops`);
    const inner = [...locals, loop.accuVar, loop.iterVar];
    loop.iterRange = weighed(this.rewrite(loop.iterRange, locals));
    const before = this.#nodes;
    const condition = this.rewrite(loop.loopCondition, inner);
    loop.loopStep = this.rewrite(loop.loopStep, inner);
    const steps = constant(condition, { case: 'int64Value', value: BigInt(this.#nodes - before) });
    // An error in a loop's condition ends it, whereas one in its step does not.
    loop.loopCondition = call(STEP, steps, condition);
  }
}
