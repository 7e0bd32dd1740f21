import type { Agent } from '../../api/agent.ts';
import type { Refusal } from '../../api/refusal.ts';
import type { Action } from '../action.ts';
import type { RequestBody } from './request-body.ts';

/** One request as one rule sees it. */
export interface Subject {
  readonly agent: Agent;
  readonly action: Action;
  /** The `{param}` values of the rule's path, decoded. */
  readonly params: Readonly<Record<string, string>>;
  /** Shared by all rules, so that it is parsed once. Undefined if no rule needed it read. */
  readonly body: RequestBody | undefined;
}

/** A rule's `schema`, `graphql`, `mcp`, `git`, `conditions`, `evidence`, and the CEL of `approval` and `rateLimit`. */
export interface Inspection {
  /** How much of the body the methods below need. */
  readonly reads: 'nothing' | 'git-commands' | 'whole';
  judge(subject: Subject): Refusal | undefined;
  /** For records, whether or not `judge` passed. */
  operations(subject: Subject): readonly string[] | undefined;
  evidence(subject: Subject): Readonly<Record<string, unknown>> | undefined;
  /** False only if the rule has no `approval`, or its `when` is false. */
  asksApproval(subject: Subject): boolean;
  summary(subject: Subject): string | undefined;
  /** What the request takes from the rule's `rateLimit`: a finite number, not negative. */
  cost(subject: Subject): number | Refusal;
}
