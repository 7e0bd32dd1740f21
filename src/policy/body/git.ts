import type { RuleSpec } from '../../api/permission.ts';
import { Refusal } from '../../api/refusal.ts';
import { printable, quote, quoteAll } from '../../api/text.ts';
import type { Action } from '../action.ts';
import type { Report } from '../spec.ts';
import { malformed } from './fields.ts';
import { MAX_PACKET_BYTES, type Push, readPush } from './git-push.ts';
import type { RequestBody } from './request-body.ts';

export type GitSpec = NonNullable<NonNullable<RuleSpec['body']>['git']>;

export const GIT_PUSH_TYPE = 'application/x-git-receive-pack-request';
export const GIT_FETCH_TYPE = 'application/x-git-upload-pack-request';

const FLUSH = Buffer.from('0000');
const DATA_BAND = Buffer.from([1]);
/** The plain `side-band` capability has packets of at most 1,000 bytes. */
const NARROW_PACKET_BYTES = 1000;
const MAX_REASON_LENGTH = 800;

/** `*` is any text, slashes included. */
function fitsPattern(pattern: string, text: string): boolean {
  const [first = '', ...others] = pattern.split('*');
  const last = others.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of others) {
    const found = text.indexOf(piece, at);
    if (found === -1) return false;
    at = found + piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

export function checkGit({ refs }: GitSpec, report: Report): void {
  for (const [at, ref] of refs.entries()) {
    if (!/^(?:refs\/|\*)/.test(ref)) report(['refs', at], `${quote(ref)} must be a full name, such as refs/heads/main`);
  }
}

/** Undefined for a request that pushes nothing: one without a body, or a fetch. */
export function pushOf(action: Action, body: RequestBody | undefined): Push | Refusal | undefined {
  if (action.contentType === GIT_FETCH_TYPE && action.segments.at(-1) === 'git-upload-pack') return undefined;
  if (body ? body.bytes.length === 0 : action.bodyLength === 0) return undefined;
  if (action.contentType !== GIT_PUSH_TYPE) {
    return new Refusal('content-type-not-allowed', `The body must be a git push, sent as ${GIT_PUSH_TYPE}.`);
  }
  return (body && readPush(body.bytes, body.contentEncoding)) ?? malformed('The push ends before its commands do.');
}

export function judgePush(spec: GitSpec, { updates, options }: Push): Refusal | undefined {
  const refuse = (detail: string): Refusal => new Refusal('git-not-allowed', detail);
  const outside = updates.filter(({ ref }) => !spec.refs.some((pattern) => fitsPattern(pattern, ref)));
  if (outside.length > 0) {
    return refuse(`A push may update ${quoteAll(spec.refs)}, not ${quoteAll(outside.map(({ ref }) => ref))}.`);
  }
  const deleted = spec.allowDelete ? [] : updates.filter(({ deletes }) => deletes);
  if (deleted.length > 0) return refuse(`A push may not delete ${quoteAll(deleted.map(({ ref }) => ref))}.`);
  // On GitLab and Gerrit an option can merge the branch into one that the rule does not list.
  const unlisted = options.filter((option) => !spec.pushOptions?.some((pattern) => fitsPattern(pattern, option)));
  return unlisted.length > 0 ? refuse(`A push may not have the option ${quoteAll(unlisted)}.`) : undefined;
}

/** Whether enough of a body has arrived to judge it. git's probe has no commands, and is judged once it has ended. */
export function gitPrefixState(bytes: Buffer, contentEncoding: string | undefined): 'more' | 'enough' {
  const push = readPush(bytes, contentEncoding);
  return push instanceof Refusal || push?.updates.length ? 'enough' : 'more';
}

/** A small compressed push must not draw a huge report. Past the second limit it gets a plain 403. */
const EXPLAINED_REFS = 5;
export const MAX_REPORTED_REFS = 1000;

function packet(...parts: Buffer[]): Buffer {
  const payload = Buffer.concat(parts);
  return Buffer.concat([Buffer.from((payload.length + 4).toString(16).padStart(4, '0')), payload]);
}

/** The answer that makes git print `message` beside each ref. Undefined if the client could not read one. */
export function gitRefusalReport(
  bodyPrefix: Buffer,
  contentEncoding: string | undefined,
  message: string,
): Buffer | undefined {
  const push = readPush(bodyPrefix, contentEncoding);
  if (!push || push instanceof Refusal || push.updates.length > MAX_REPORTED_REFS) return undefined;
  const { updates, capabilities } = push;
  if (!capabilities.includes('report-status') && !capabilities.includes('report-status-v2')) return undefined;
  const reason = printable(message, MAX_REASON_LENGTH);
  const lines = [
    'unpack ok\n',
    ...updates.map(({ ref }, at) => `ng ${ref} ${at < EXPLAINED_REFS ? reason : 'refused'}\n`),
  ].map((line) => Buffer.from(line));
  if (lines.some((line) => line.length + 4 > MAX_PACKET_BYTES)) return undefined;
  const report = Buffer.concat([...lines.map((line) => packet(line)), FLUSH]);
  const wide = capabilities.includes('side-band-64k');
  if (!wide && !capabilities.includes('side-band')) return report;
  const room = (wide ? MAX_PACKET_BYTES : NARROW_PACKET_BYTES) - 5;
  const packets: Buffer[] = [];
  for (let at = 0; at < report.length; at += room) packets.push(packet(DATA_BAND, report.subarray(at, at + room)));
  return Buffer.concat([...packets, FLUSH]);
}

export function gitOperations({ updates }: Push): string[] {
  return updates.map(({ ref, deletes }) => `${deletes ? 'delete' : 'ref'}:${ref}`);
}
