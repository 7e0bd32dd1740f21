import { Refusal } from '../api/refusal.ts';
import { needsWholeBody } from '../credentials/attach.ts';
import { type Action, headerValue } from '../policy/action.ts';
import { GIT_PUSH_TYPE, gitPrefixState } from '../policy/body/git.ts';
import { DEFAULT_INSPECTED_BYTES, MAX_GIT_COMMAND_BYTES } from '../policy/body/limits.ts';
import { namesIn } from '../policy/body/multipart.ts';
import { bodyReaders, type Head, type ReadBody, readBody } from '../policy/matcher.ts';
import type { Rule } from '../policy/model.ts';
import { mayOverride } from '../policy/override/search.ts';
import type { Intake } from './intake.ts';
import { OverrideSearch } from './override-search.ts';

/** A body this small is held even if no rule reads it: it leaves in one write, and its digest is recorded first. */
export const SMALL_BODY_BYTES = 64 * 1024;

type Reading = Promise<Refusal | undefined> | undefined;

export function heldBody({ bytes, complete, found }: Intake, action: Action): ReadBody {
  return readBody(action, bytes, complete, found);
}

export function isGitPush({ contentType }: Action): boolean {
  return contentType === GIT_PUSH_TYPE;
}

export function holdGitCommands(intake: Intake, { headers }: Action): Reading {
  const coding = headerValue(headers, 'content-encoding');
  // git compresses no push, so one that is compressed is not worth decoding more than once.
  return intake.hold(4 * MAX_GIT_COMMAND_BYTES, (bytes) => !coding && gitPrefixState(bytes, coding) === 'enough');
}

function largest(rules: readonly Rule[]): number {
  return Math.max(-1, ...rules.map(({ body }) => body?.maxBytes ?? DEFAULT_INSPECTED_BYTES));
}

function needsSearch({ grants, action, candidates }: Head): boolean {
  return candidates.some(({ rule }) => mayOverride(grants, action, rule));
}

function holdEnough(intake: Intake, head: Head): Reading {
  const { bodyLength } = head.action;
  const readers = bodyReaders(head);
  const whole = readers.filter(({ inspection }) => inspection.reads === 'whole');
  const signers = head.candidates.flatMap(({ rule, credential }) =>
    credential && needsWholeBody(credential) ? rule : [],
  );
  const limit = Math.max(largest(whole), largest(signers), bodyLength === undefined ? -1 : SMALL_BODY_BYTES);
  if (limit >= (bodyLength ?? 0)) return intake.hold(limit);
  if (readers.length > whole.length) return holdGitCommands(intake, head.action);
  return bodyLength === undefined && needsSearch(head) ? intake.holdArrived(SMALL_BODY_BYTES) : undefined;
}

/** Judging would search the body at once. This does so first, in turns, and leaves it the findings. */
async function searchHeld(intake: Intake, head: Head): Promise<Refusal | undefined> {
  const { found } = intake;
  if (found.override === undefined && needsSearch(head)) {
    const search = new OverrideSearch(intake, head.action);
    found.override = (await search.vet(intake.bytes).finally(() => search.close())) ?? false;
  }
  if (!intake.complete || !head.candidates.some(({ rule }) => rule.spec.body?.multipart)) return undefined;
  const steps = namesIn(heldBody(intake, head.action).content);
  while (!found.names) {
    const step = await intake.inTurn(() => steps.next());
    if (step instanceof Refusal) return step;
    if (step.done) found.names = step.value;
  }
  return undefined;
}

/** Holds as much of the body as the rules that may allow or bind the request need to see. */
export function holdForRules(intake: Intake, head: Head): Reading {
  const { bodyLength, headers } = head.action;
  if (bodyLength === 0) return undefined;
  const holding = holdEnough(intake, head);
  const coded = headerValue(headers, 'content-encoding') !== undefined;
  if (!coded && (bodyLength ?? Infinity) <= SMALL_BODY_BYTES) return holding;
  const search = (): Reading => (intake.size > 0 ? searchHeld(intake, head) : undefined);
  return holding ? holding.then((refusal) => refusal ?? search()) : search();
}

/** Holds what tells one operation from another, for the record of a call that no rule has looked into. */
export function holdForObserving(intake: Intake, action: Action): Reading {
  const { contentType, bodyLength } = action;
  if (isGitPush(action)) return holdGitCommands(intake, action);
  const fits = contentType === 'application/json' && (bodyLength ?? Infinity) <= DEFAULT_INSPECTED_BYTES;
  return fits ? intake.hold(DEFAULT_INSPECTED_BYTES) : undefined;
}
