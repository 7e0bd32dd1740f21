import { createSecretKey, type KeyObject } from 'node:crypto';
import type { Decrypter } from 'age-encryption';
import type { CallEvent } from '../api/record.ts';
import { readIdentities } from './keys.ts';
import { Chain } from './log/chain.ts';
import { openBatch } from './log/data-key.ts';
import { FRAME } from './log/format.ts';
import type { CallRecord, CountRecord, OutageRecord, SealedRecord } from './records.ts';
import { checkedFrames, findLogs, type OnProgress } from './verify.ts';

/** A call as the sealed log knows it. It has no `outcome` if the gateway was killed first, or the call is still open. */
interface SealedCall extends CallEvent, Pick<CallRecord, 'evidence' | 'detail'> {
  /** As it was sent. */
  readonly path?: string;
  /** What the event stream has as the path: the rule's pattern, or the path with tokens masked. */
  readonly route?: string;
  /** Whether a decision record lets it be sent. */
  readonly decided: boolean;
}

export type Entry =
  | SealedCall
  | (Omit<CountRecord, 'type'> & { readonly event: 'refusals' })
  | (Omit<OutageRecord, 'type'> & { readonly event: 'outage' });

/** What a reader is told besides the records. */
export interface Watch {
  readonly onProgress?: OnProgress | undefined;
  /** At the end of a log whose last records no checkpoint signs. Anybody who knows a recipient could have added them. */
  readonly onUnsigned?: (folder: string, records: number) => void;
}

/** Stands for a restart after a crash: no call that was open before it will get an outcome. */
const CRASH = 'crash';

/** Each batch's records, verified on the way. Throws `Damage`, and at the end if some were sealed for somebody else. */
async function* readRecords(
  folder: string,
  identities: Decrypter,
  { onProgress, onUnsigned }: Watch,
): AsyncGenerator<SealedRecord[] | typeof CRASH> {
  const chain = new Chain(folder);
  let key: KeyObject | undefined;
  let unopened = 0;
  for (const frame of checkedFrames(chain, onProgress)) {
    if (frame.type === FRAME.checkpoint) {
      if (chain.signed.checkpoint.recovered) yield CRASH;
    } else if (frame.type === FRAME.key) {
      key = await identities.decrypt(frame.payload).then(createSecretKey, () => undefined);
    } else if (key) {
      const lines = openBatch(frame.payload, frame.previous, key)?.split('\n').slice(0, -1);
      if (lines?.length !== frame.payload.readUInt32BE()) throw frame.damage('a batch was changed or moved');
      yield lines.map((line) => JSON.parse(line) as SealedRecord);
    } else unopened += frame.payload.readUInt32BE();
  }
  const unsigned = chain.records - chain.signed.checkpoint.records;
  if (unsigned > 0) onUnsigned?.(folder, unsigned);
  if (unopened > 0)
    throw new Error(`${folder}: ${unopened} records are sealed for a key that is not in the identity file`);
}

function toCall({ call, path, queryNames, evidence, detail }: CallRecord, decided: boolean): SealedCall {
  const sealed = { route: call.path, path, queryNames: queryNames ?? call.queryNames, evidence, detail };
  return Object.assign(call, sealed, { decided });
}

/** One log's calls in the order in which they ended, each once. Memory follows the calls that were open together. */
export async function* readEntries(folder: string, identities: Decrypter, watch: Watch = {}): AsyncGenerator<Entry[]> {
  const open = new Map<string | undefined, CallRecord>();
  const takeOpen = (): Entry[] => {
    const calls = Array.from(open.values(), (record) => toCall(record, true));
    open.clear();
    return calls;
  };
  try {
    for await (const records of readRecords(folder, identities, watch)) {
      if (records === CRASH) {
        yield takeOpen();
        continue;
      }
      const entries: Entry[] = [];
      for (const record of records) {
        if (!('call' in record)) {
          const { type, ...fields } = record;
          entries.push({ event: type, ...fields } as Entry);
        } else if (record.type === 'decision') open.set(record.call.callId, record);
        else entries.push(toCall(record, open.delete(record.call.callId)));
      }
      if (entries.length > 0) yield entries;
    }
  } catch (error) {
    // These calls were let out, whatever became of the rest of the log.
    yield takeOpen();
    throw error;
  }
  yield takeOpen();
}

/** The calls of every log under `path` (a log, a state folder or a pulled folder), a batch at a time. */
export async function* readSealedCalls(
  path: string,
  identityFile: string,
  onProgress?: OnProgress,
): AsyncGenerator<SealedCall[]> {
  const identities = await readIdentities(identityFile);
  for (const folder of findLogs(path)) {
    for await (const entries of readEntries(folder, identities, { onProgress })) {
      yield entries.filter((entry) => entry.event === 'call');
    }
  }
}
