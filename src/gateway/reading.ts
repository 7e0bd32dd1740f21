import type { Refusal } from '../api/refusal.ts';
import { needsWholeBody } from '../credentials/attach.ts';
import { type Action, headerValue } from '../policy/action.ts';
import { GIT_PUSH_TYPE, gitPrefixState } from '../policy/body/git.ts';
import { DEFAULT_INSPECTED_BYTES, MAX_GIT_COMMAND_BYTES } from '../policy/body/limits.ts';
import { bodyReaders, type Head, type ReadBody, readBody } from '../policy/matcher.ts';
import type { Rule } from '../policy/model.ts';
import type { Intake } from './intake.ts';

/** A body this small is held even if no rule reads it: it leaves in one write, and its digest is recorded first. */
export const SMALL_BODY_BYTES = 64 * 1024;

type Reading = Promise<Refusal | undefined> | undefined;

export function heldBody({ bytes, complete }: Intake, action: Action): ReadBody {
  return readBody(action, bytes, complete);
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

/** Holds as much of the body as the rules that may allow or bind the request need to see. */
export function holdForRules(intake: Intake, head: Head): Reading {
  const { bodyLength } = head.action;
  if (bodyLength === 0) return undefined;
  const readers = bodyReaders(head);
  const whole = readers.filter(({ inspection }) => inspection.reads === 'whole');
  const signers = head.candidates.flatMap(({ rule, credential }) =>
    credential && needsWholeBody(credential) ? rule : [],
  );
  const limit = Math.max(largest(whole), largest(signers), bodyLength === undefined ? -1 : SMALL_BODY_BYTES);
  if (limit >= (bodyLength ?? 0)) return intake.hold(limit);
  return readers.length > whole.length ? holdGitCommands(intake, head.action) : undefined;
}

/** Holds what tells one operation from another, for the record of a call that no rule has looked into. */
export function holdForObserving(intake: Intake, action: Action): Reading {
  const { contentType, bodyLength } = action;
  if (isGitPush(action)) return holdGitCommands(intake, action);
  const fits = contentType === 'application/json' && (bodyLength ?? Infinity) <= DEFAULT_INSPECTED_BYTES;
  return fits ? intake.hold(DEFAULT_INSPECTED_BYTES) : undefined;
}
