import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/**
 * Each chunk that passes leaves a dead buffer outside V8's heap. Left alone, V8 lets some 60 MiB of them pile up and
 * then collects the whole heap, which took half of the time of a large transfer. Collecting only the young objects is
 * cheap, and frees them while their memory is still in the processor's cache.
 */
const COLLECT_EVERY_BYTES = 4 * 1024 * 1024;

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc') as NodeJS.GCFunction;
let passed = 0;

export function notePassed(bytes: number): void {
  if ((passed += bytes) < COLLECT_EVERY_BYTES) return;
  passed = 0;
  collect({ type: 'minor' });
}
