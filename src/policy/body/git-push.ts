import { isUtf8 } from 'node:buffer';
import { Refusal } from '../../api/refusal.ts';
import { quote } from '../../api/text.ts';
import { codingOf } from './coding.ts';
import { malformed } from './fields.ts';
import { zlibLibrary } from './libraries.ts';
import { MAX_GIT_COMMAND_BYTES } from './limits.ts';

export interface RefUpdate {
  readonly ref: string;
  readonly deletes: boolean;
}

/** What precedes the pack in a request to git-receive-pack (gitprotocol-pack(5)). */
export interface Push {
  readonly updates: readonly RefUpdate[];
  readonly capabilities: readonly string[];
  readonly options: readonly string[];
}

/** The lines up to a flush packet, and where the next section starts. */
interface Section {
  readonly lines: readonly string[];
  readonly end: number;
}

const COMMAND = /^(?:[0-9a-f]{40} ([0-9a-f]{40})|[0-9a-f]{64} ([0-9a-f]{64})) (.+)$/s;
const SHALLOW = /^shallow (?:[0-9a-f]{40}|[0-9a-f]{64})$/;
/** What git-check-ref-format(1) rules out. `refs/heads/agent/../main` must not pass for a branch under `agent/`. */
const BAD_REF = /[\0- \x7f~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(?:\/|$)|[/.]$/;

/** A packet's length counts its own four digits, and is at most this. */
export const MAX_PACKET_BYTES = 65_520;

function notPush(fault: string): Refusal {
  return malformed(`The body is not a git push: ${fault}.`);
}

function tooLong(): Refusal {
  const detail = `The push's commands are over the limit of ${MAX_GIT_COMMAND_BYTES} bytes: push fewer refs at once.`;
  return new Refusal('body-too-large', detail);
}

function readSection(bytes: Buffer, start: number): Section | Refusal | undefined {
  const lines: string[] = [];
  for (let at = start; at + 4 <= bytes.length;) {
    const digits = bytes.toString('latin1', at, at + 4);
    if (digits === '0000') return { lines, end: at + 4 };
    const length = /^[0-9a-f]{4}$/.test(digits) ? Number.parseInt(digits, 16) : 0;
    if (length <= 4 || length > MAX_PACKET_BYTES) return notPush(`${quote(digits)} is not the length of a line`);
    if (at + length > MAX_GIT_COMMAND_BYTES) return tooLong();
    if (at + length > bytes.length) break;
    const line = bytes.subarray(at + 4, at + length);
    if (!isUtf8(line)) return notPush('a line is not UTF-8');
    lines.push(line.toString());
    at += length;
  }
  return undefined;
}

function chomp(line: string): string {
  return line.endsWith('\n') ? line.slice(0, -1) : line;
}

/** A signed push has its commands inside the certificate, between an empty line and the signature. */
function certifiedCommands(lines: readonly string[]): string[] | Refusal {
  // git joins these packets before it splits them into lines, so each must be exactly one.
  const whole = lines.every((line) => /^[^\0\n]*\n$/.test(line));
  const text = lines.map(chomp);
  const blank = text.indexOf('');
  const signature = text.findLastIndex((line) => line.startsWith('-----BEGIN '));
  const ended = text.indexOf('push-cert-end') === text.length - 1;
  // Were git not to know this kind of signature, it would look for commands up to the end.
  const hidden = text.slice(signature).some((line) => /^[0-9a-f]{40,} /i.test(line));
  if (!whole || !ended || hidden || blank < 1 || signature < blank) return notPush('its certificate is malformed');
  return text.slice(blank + 1, signature);
}

function readUpdates(commands: readonly string[]): RefUpdate[] | Refusal {
  const updates: RefUpdate[] = [];
  for (const command of commands) {
    const [, sha1, sha256, ref] = COMMAND.exec(command) ?? [];
    if (ref === undefined) return notPush(`${quote(command)} is not a command`);
    if (!ref.startsWith('refs/') || BAD_REF.test(ref)) return notPush(`${quote(ref)} is not the name of a ref`);
    updates.push({ ref, deletes: /^0+$/.test(sha1 ?? sha256 ?? '') });
  }
  return updates;
}

function readPlain(bytes: Buffer): Push | Refusal | undefined {
  const section = readSection(bytes, 0);
  if (!section || section instanceof Refusal) return section;
  const start = section.lines.findIndex((line) => !SHALLOW.test(chomp(line)));
  if (start === -1) {
    return section.end === bytes.length ? { updates: [], capabilities: [], options: [] } : notPush('it has no command');
  }
  const [first = '', ...rest] = section.lines.slice(start);
  const [opening = '', offered = '', ...extra] = chomp(first).split('\0');
  if (extra.length > 0) return notPush('it has two lists of capabilities');
  const commands = opening === 'push-cert' ? certifiedCommands(rest) : [opening, ...rest.map(chomp)];
  const updates = commands instanceof Refusal ? commands : readUpdates(commands);
  if (updates instanceof Refusal) return updates;
  const capabilities = offered.split(/\s/);
  // git also finds the capability in `push-options=x`.
  if (!offered.includes('push-options')) return { updates, capabilities, options: [] };
  const options = readSection(bytes, section.end);
  if (!options || options instanceof Refusal) return options;
  return { updates, capabilities, options: options.lines.map(chomp) };
}

/** Inflates ever longer starts of the body, so that the pack behind the commands is left alone. */
function readGzipped(bytes: Buffer): Push | Refusal | undefined {
  const { constants, gunzipSync } = zlibLibrary();
  const options = { finishFlush: constants.Z_SYNC_FLUSH, maxOutputLength: 4 * MAX_GIT_COMMAND_BYTES };
  for (let length = 1024; length <= 2 * MAX_GIT_COMMAND_BYTES; length *= 2) {
    let push;
    try {
      push = readPlain(gunzipSync(bytes.subarray(0, length), options));
    } catch {
      return notPush('its gzip is invalid, or expands too far');
    }
    if (length >= bytes.length || push instanceof Refusal || push?.updates.length) return push;
  }
  return tooLong();
}

/** Reads the start of a body. Undefined if it ends before the commands do. */
export function readPush(bytes: Buffer, contentEncoding: string | undefined): Push | Refusal | undefined {
  const coding = codingOf(contentEncoding);
  if (coding === undefined) return readPlain(bytes);
  return coding === 'gzip' ? readGzipped(bytes) : notPush(`it is encoded as ${quote(coding)}, not plain or as gzip`);
}
