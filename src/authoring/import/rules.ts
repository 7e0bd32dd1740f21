import { describeProblem } from '../../api/manifest.ts';
import type { RuleSpec } from '../../api/permission.ts';
import { compilePermission } from '../../policy/compile-permission.ts';
import { Invalid } from '../../policy/model.ts';
import { permissionFor } from '../grantee.ts';
import { claimName, NAME_LENGTH } from '../names.ts';
import { Bodies } from './bodies.ts';
import { type Condition, MAX_CONDITIONS, MAX_EXPRESSION_LENGTH } from './conditions.ts';
import type { Description } from './description.ts';
import type { Remark } from './notes.ts';
import { type Definition, fixedQuery, type Operation } from './operations.ts';
import { Parameters } from './parameters.ts';
import type { Route, RouteMap } from './routes.ts';
import { keyPlaces } from './security.ts';

const REDIRECTS = ['301', '302', '303', '307', '308', '3XX'];

function nameOf({ id = '', label }: Operation): string {
  const clean = (text: string): string =>
    text
      .replace(/[^\w.]+/g, '-')
      .slice(0, NAME_LENGTH)
      .replace(/^[-_.]+|-$/g, '');
  return clean(id) || clean(label.toLowerCase());
}

/** The fence always stays. Lists of values go where a rule has no room for them. */
function fitConditions(fence: readonly Condition[], values: readonly Condition[], remark: Remark): Condition[] {
  const conditions = [...fence];
  for (const condition of values) {
    if (conditions.some(({ expression }) => expression === condition.expression)) continue;
    const fits = conditions.length < MAX_CONDITIONS && condition.expression.length <= MAX_EXPRESSION_LENGTH;
    if (fits) conditions.push(condition);
    else remark('values-dropped', condition.message);
  }
  return conditions;
}

/** Writes the rules of a description's operations, under names that differ. */
export class RuleWriter {
  readonly #description: Description;
  readonly #map: RouteMap;
  readonly #bodies: Bodies;
  readonly #keyPlaces: ReadonlySet<string>;
  readonly #names = new Set<string>();

  constructor(description: Description, map: RouteMap) {
    this.#description = description;
    this.#map = map;
    this.#bodies = new Bodies(description);
    this.#keyPlaces = keyPlaces(description);
  }

  /** None, if the compiler would refuse one of them. */
  rulesOf(route: Route, definition: Definition, granted: (operation: Operation) => boolean): RuleSpec[] {
    const { operation, origins } = route;
    const { remark } = operation;
    const parameters = new Parameters(this.#description, remark);
    for (const [name, value] of fixedQuery(operation)) parameters.fix(name, value);
    for (const parameter of definition.parameters) {
      if (!this.#keyPlaces.has(`${parameter.in} ${parameter.name.toLowerCase()}`)) parameters.add(parameter);
    }
    const fence = this.#map.fence(route, granted);
    const conditions = fitConditions(fence.conditions, [...route.conditions, ...parameters.conditions], remark);
    const rules = this.#bodies.choicesOf(definition, remark).map(({ kind, body, shared }, at): RuleSpec => ({
      name: claimName(nameOf(operation) + (at === 0 ? '' : `.${kind}`), this.#names),
      origins: [...origins],
      methods: [operation.method],
      paths: [fence.path],
      encodedSlash: route.slashed.length > 0 || undefined,
      ...parameters.fieldsBeside(shared),
      conditions: conditions.length > 0 ? conditions : undefined,
      redirects: operation.statuses.some((status) => REDIRECTS.includes(status)) ? 'Reauthorize' : undefined,
      body,
    }));
    const trial = permissionFor({ serviceAccounts: ['any'] }, { name: 'any' }, { origins: [...origins], rules });
    const compiled = compilePermission({ ...trial, metadata: { name: 'any', namespace: 'any' } }, {});
    if (!(compiled instanceof Invalid)) return rules;
    for (const { field, message } of compiled.problems) {
      remark('inexpressible', describeProblem({ field: field.slice(field[1] === 'rules' ? 3 : 1), message }));
    }
    return [];
  }
}
