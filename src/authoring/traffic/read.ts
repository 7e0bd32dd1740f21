import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { linesOf } from '../../api/lines.ts';
import { describeFailure, displayName, STANDARD_INPUT } from '../../files/manifests.ts';
import { FileFaults } from '../../files/yaml-reader.ts';
import { counted } from '../print.ts';
import { type Call, type CallRecord, isRequest, recordSchema } from './call.ts';

/** An event is a few kilobytes at most. A file without line breaks must not be read into memory whole. */
export const MAX_LINE_LENGTH = 4 * 1024 * 1024;

/** Each read waits for a thread, and a much larger one would outlive the young heap. */
const READ_BYTES = 120 * 1024;

const CALL_MARK = /"event\\?"\s*:\s*\\?"call/;

/** A file of events, standard input, or a folder with the sealed log. */
interface Input {
  readonly path: string;
  readonly sealed: boolean;
  /** Undefined for a stream. */
  readonly bytes: number | undefined;
}

export interface Reading {
  readonly identity: string | undefined;
  readonly onCall: (call: Call) => void;
  readonly onBytes: (bytes: number) => void;
}

async function inputAt(path: string): Promise<Input> {
  if (path === STANDARD_INPUT) return { path, sealed: false, bytes: undefined };
  const info = await stat(path).catch((error: unknown) => {
    throw new FileFaults([describeFailure(path, error)]);
  });
  if (!info.isDirectory()) return { path, sealed: false, bytes: info.isFile() ? info.size : undefined };
  const { findLogs, logBytes } = await import('../../audit/verify.ts');
  return { path, sealed: true, bytes: logBytes(findLogs(path)) };
}

export function findInputs(paths: readonly string[]): Promise<Input[]> {
  return Promise.all(paths.map(inputAt));
}

async function* chunksOf(path: string, onBytes: Reading['onBytes']): AsyncGenerator<Buffer> {
  const source = path === STANDARD_INPUT ? process.stdin : createReadStream(path, { highWaterMark: READ_BYTES });
  for await (const chunk of source as AsyncIterable<Buffer>) {
    onBytes(chunk.length);
    yield chunk;
  }
  // A file's last line counts without its newline too.
  yield Buffer.from('\n');
}

async function* linesIn(path: string, onBytes: Reading['onBytes']): AsyncGenerator<string[]> {
  try {
    yield* linesOf(chunksOf(path, onBytes), MAX_LINE_LENGTH);
  } catch (error) {
    throw new FileFaults([describeFailure(displayName(path), error)]);
  }
}

/** `kubectl logs` may put a pod's name and a time before the object. */
function objectIn(line: string): { readonly event?: unknown; readonly events?: unknown } | undefined {
  const start = line.indexOf('{');
  try {
    return start === -1 ? undefined : JSON.parse(start === 0 ? line : line.slice(start));
  } catch {
    return undefined;
  }
}

/** Gives a warning for each way in which the file is known to be incomplete. */
async function readEvents(
  path: string,
  onRecord: (record: CallRecord) => void,
  onBytes: Reading['onBytes'],
): Promise<string[]> {
  let [number, damaged, firstDamaged, dropped] = [0, 0, 0, 0];
  for await (const lines of linesIn(path, onBytes)) {
    for (const line of lines) {
      number += 1;
      const object = objectIn(line);
      const record = object?.event === 'call' ? recordSchema.safeParse(object).data : undefined;
      if (record) onRecord(record);
      else if (object?.event === 'dropped') dropped += Number(object.events) || 0;
      else if (CALL_MARK.test(line) && damaged++ === 0) firstDamaged = number;
    }
  }
  const name = displayName(path);
  const warnings: string[] = [];
  if (damaged > 0) {
    warnings.push(
      `${name}:${firstDamaged}: left out ${counted(damaged, 'event')}, from this one on, as cut short, edited, or not one JSON object a line`,
    );
  }
  if (dropped > 0)
    warnings.push(
      `${name}: the gateway dropped ${counted(dropped, 'event')} from this stream; the sealed log has them`,
    );
  return warnings;
}

/** Hands over each call once, holding none. Gives warnings, and throws if there is no call at all. */
export async function readCalls(inputs: readonly Input[], { identity, onCall, onBytes }: Reading): Promise<string[]> {
  const warnings: string[] = [];
  let [calls, others] = [0, 0];
  const onRecord = (record: CallRecord): void => {
    if (!isRequest(record)) others += 1;
    else {
      calls += 1;
      onCall(record);
    }
  };
  for (const { path, sealed } of inputs) {
    if (!sealed) warnings.push(...(await readEvents(path, onRecord, onBytes)));
    else if (identity === undefined) throw new FileFaults([`${path}: the sealed log needs its key; give --identity`]);
    else {
      const { readSealedCalls } = await import('../../audit/reader.ts');
      for await (const batch of readSealedCalls(path, identity, onBytes))
        for (const call of batch) onRecord(call as CallRecord);
    }
  }
  if (others > 0) warnings.push(`left out ${counted(others, 'record')} without a known agent or a readable request`);
  if (calls > 0) return warnings;
  const names = inputs.map(({ path }) => displayName(path)).join(', ');
  throw new FileFaults([
    ...warnings,
    `${names}: no calls found; expected the gateway's standard output in UTF-8, one JSON event a line`,
  ]);
}
