import type { Refusal } from '../api/refusal.ts';
import { type Action, headerValue } from '../policy/action.ts';
import { DEFAULT_INSPECTED_BYTES } from '../policy/body-limits.ts';
import { gitPrefixState } from '../policy/body/git.ts';
import { bodyReaders, type Head } from '../policy/matcher.ts';
import type { Intake } from './intake.ts';

/** A body this small is held even if no rule reads it: it leaves in one write, and its digest is recorded first. */
export const SMALL_BODY_BYTES = 64 * 1024;
/** The commands of a push of some 30,000 refs. */
export const MAX_GIT_COMMAND_BYTES = 4 * 1024 * 1024;

type Reading = Promise<Refusal | undefined> | undefined;

export function isGitPush({ contentType }: Action): boolean {
  return contentType === 'application/x-git-receive-pack-request';
}

export function holdGitCommands(intake: Intake, { headers }: Action): Reading {
  const coding = headerValue(headers, 'content-encoding');
  return intake.hold(MAX_GIT_COMMAND_BYTES, (bytes) => gitPrefixState(bytes, coding) === 'enough');
}

/** Holds as much of the body as the rules that may allow or bind the request need to see. */
export function holdForRules(intake: Intake, head: Head): Reading {
  const { bodyLength } = head.action;
  if (bodyLength !== undefined && bodyLength <= SMALL_BODY_BYTES) return intake.hold(bodyLength);
  const readers = bodyReaders(head);
  const whole = readers.filter(({ inspection }) => inspection.reads === 'whole');
  const limit = Math.max(-1, ...whole.map(({ body }) => body?.maxBytes ?? DEFAULT_INSPECTED_BYTES));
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
