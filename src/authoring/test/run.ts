import { Refusal } from '../../api/refusal.ts';
import { quote } from '../../api/text.ts';
import type { Ask } from '../../approvals/approver.ts';
import { questionsOf } from '../../approvals/question.ts';
import { headerValue } from '../../policy/action.ts';
import type { Decision } from '../../policy/decide.ts';
import { RateLimits } from '../../policy/rate-limits.ts';
import type { Snapshot } from '../../policy/snapshot.ts';
import { judgeTrial, type Trial } from '../trial.ts';
import { mutantsOf } from './mutants.ts';
import type { Mutation } from './schema.ts';
import type { Scenario, Step, Suite } from './suite.ts';

export interface Surprise {
  readonly mutation: Mutation;
  readonly change: string;
  /** `namespace/permission/rule` that lets it through. */
  readonly rule: string;
}

export interface ScenarioResult {
  readonly name: string;
  readonly line: number;
  readonly failures: readonly string[];
  readonly mutants: number;
  readonly surprises: readonly Surprise[];
  /** Mutants that got through, and that the test file accepts. */
  readonly tolerated: readonly Surprise[];
}

export interface SuiteResult {
  readonly file: string;
  readonly scenarios: readonly ScenarioResult[];
}

/** A request that passed, as its step expected. */
interface Passage {
  readonly trial: Trial;
  readonly decision: Decision;
  readonly now: number;
}

function verdictOf(result: Decision | Refusal): string {
  if (result instanceof Refusal) return result.reason;
  return result.needs.length > 0 ? 'ask' : 'allow';
}

function disappointment({ expect, rule }: Step, result: Decision | Refusal): string | undefined {
  const refused = result instanceof Refusal;
  const got = refused ? `${result.reason}: ${result.detail}` : `${verdictOf(result)} by ${result.match.rule.key}`;
  if (expect !== undefined && expect !== verdictOf(result) && !(expect === 'deny' && refused))
    return `expected ${expect}, got ${got}`;
  const key = refused ? `${result.notes.permission}/${result.notes.rule}` : result.match.rule.key;
  return rule === undefined || `/${key}`.endsWith(`/${rule}`)
    ? undefined
    : `expected the rule ${quote(rule)}, got ${got}`;
}

/** One pod's calls in order, with what the gateway would remember between them: budgets and approved sessions. */
class Session {
  readonly #snapshot: Snapshot;
  readonly #scenario: Scenario;
  readonly #limits = new RateLimits(() => this.now);
  readonly #approved = new Set<string>();
  readonly passages = new Map<Step, Passage>();
  now: number;

  constructor(snapshot: Snapshot, scenario: Scenario, now: number) {
    this.#snapshot = snapshot;
    this.#scenario = scenario;
    this.now = scenario.now ?? now;
  }

  play(step: Step): Decision | Refusal {
    const { trial, redirectsTo, approve } = step;
    const first = this.#send(trial, approve);
    if (first instanceof Refusal) return first;
    if (step.expect === 'allow' || step.expect === 'ask')
      this.passages.set(step, { trial, decision: first, now: this.now });
    if (redirectsTo === undefined || (first.needs.length > 0 && !approve)) return first;
    const { rule } = first.match;
    const notes = { permission: rule.permission.key, rule: rule.name };
    if (rule.redirects === 'Deny')
      return new Refusal('redirect-denied', `The rule ${quote(rule.name)} denies redirects.`, notes);
    // Clients keep their key for the same origin only.
    if (`${redirectsTo}/`.startsWith(`${first.action.origin.text}/`))
      return this.#send({ ...trial, url: redirectsTo }, false);
    const headers = trial.headers.filter(([name]) => !/^(?:authorization|cookie|host)$/i.test(name));
    return this.#send({ ...trial, url: redirectsTo, headers, credential: undefined, addresses: [] }, false);
  }

  #send(trial: Trial, approve: boolean): Decision | Refusal {
    const { agent } = this.#scenario;
    const result = judgeTrial(this.#snapshot, agent, trial, this.now);
    if (result instanceof Refusal) return result;
    const { action, match, needs, charges } = result;
    const spent = this.#limits.check(charges, agent);
    if (spent) return spent;
    const asked = { agent, action, credential: match.credential, rule: match.rule, needs } as Ask;
    const open = questionsOf(asked).filter(({ key }) => !this.#approved.has(key));
    if (approve) for (const { scope, key } of open) if (scope === 'Session') this.#approved.add(key);
    if (approve || open.length === 0) this.#limits.take(charges, agent);
    return { ...result, needs: open.flatMap((question) => question.needs) };
  }
}

function playScenario(
  snapshot: Snapshot,
  scenario: Scenario,
  now: number,
): { failures: string[]; passages: Passage[] } {
  const session = new Session(snapshot, scenario, now);
  const failures: string[] = [];
  let stopped = false;
  for (const [at, step] of scenario.steps.entries()) {
    session.now += step.waitMs;
    for (let round = 1; round <= step.repeat; round++) {
      const result = session.play(step);
      stopped ||= verdictOf(result) !== 'allow' && !(step.approve && verdictOf(result) === 'ask');
      const failure = disappointment(step, result);
      if (failure === undefined) continue;
      const place = `step ${at + 1} (line ${step.line})${step.repeat > 1 ? `, call ${round} of ${step.repeat}` : ''}: `;
      failures.push((step.line === scenario.line ? '' : place) + failure);
      session.passages.delete(step);
      break;
    }
  }
  if (scenario.stopped && !stopped)
    failures.push('expected some step to be refused or to wait for a person, and all were allowed');
  return { failures, passages: [...session.passages.values()] };
}

/** What kind of call it is. A mutant of the same kind as a case that the file expects to pass is no surprise. */
function kindOf({ action, match, operations }: Decision): string {
  const { method, origin, contentType, headers } = action;
  const ownKey = headerValue(headers, 'authorization') !== undefined;
  return JSON.stringify([
    method,
    origin.text,
    match.rule.key,
    match.pattern.text,
    match.credential?.key,
    ownKey,
    contentType,
    operations,
  ]);
}

/** These keep the path, so only for them does the same kind mean the same reach. */
const VOUCHABLE: ReadonlySet<Mutation> = new Set(['credential', 'method', 'content-type', 'port']);

function mutate(
  snapshot: Snapshot,
  scenario: Scenario,
  passages: readonly Passage[],
  expected: ReadonlySet<string>,
): Pick<ScenarioResult, 'mutants' | 'surprises' | 'tolerated'> {
  const { agent, tenants } = scenario;
  const through = new Map<string, Surprise>();
  let mutants = 0;
  for (const { trial, decision, now } of passages) {
    for (const mutant of mutantsOf({ trial, decision, grants: snapshot.grantsFor(agent), tenants })) {
      const { mutation, change } = mutant;
      const result = judgeTrial(snapshot, agent, mutant.trial, now);
      mutants += 1;
      if (result instanceof Refusal || result.needs.length > 0) continue;
      if (VOUCHABLE.has(mutation) && expected.has(kindOf(result))) continue;
      // A header that the rule drops never reaches the upstream.
      if (
        mutation === 'tenant' &&
        mutant.trial.url === trial.url &&
        mutant.trial.body === trial.body &&
        result.match.headers.join() === decision.match.headers.join()
      )
        continue;
      through.set(`${mutation} ${change}`, { mutation, change, rule: result.match.rule.key });
    }
  }
  const accepted = Object.groupBy(through.values(), ({ mutation }) => String(scenario.tolerated.includes(mutation)));
  return { mutants, surprises: accepted.false ?? [], tolerated: accepted.true ?? [] };
}

export function runSuite(snapshot: Snapshot, { file, scenarios }: Suite, now: number, mutations: boolean): SuiteResult {
  const played = scenarios.map((scenario) => ({ scenario, ...playScenario(snapshot, scenario, now) }));
  const unasked = played.flatMap(({ passages }) => passages.filter(({ decision }) => decision.needs.length === 0));
  const expected = new Set(unasked.map(({ decision }) => kindOf(decision)));
  return {
    file,
    scenarios: played.map(({ scenario, failures, passages }) => ({
      name: scenario.name,
      line: scenario.line,
      failures,
      ...mutate(snapshot, scenario, mutations ? passages : [], expected),
    })),
  };
}
