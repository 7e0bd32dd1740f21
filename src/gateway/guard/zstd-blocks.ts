const MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a5;
const RLE_BLOCK = 1;

/** Reads a field of `bytes`, after `skip` bytes that need no reading. `settles` says that a block ends with those. */
interface Step {
  readonly skip: number;
  readonly settles: boolean;
  readonly bytes: number;
}

/** RFC 8878 section 3.1. The decoder refuses whatever is not laid out like this. */
function* layout(): Generator<Step, never, number> {
  let skip = 0;
  for (;;) {
    const magic = yield { skip, settles: true, bytes: 4 };
    if (magic !== MAGIC && magic >>> 4 === SKIPPABLE_MAGIC) {
      skip = yield { skip: 0, settles: false, bytes: 4 };
      continue;
    }
    const flags = yield { skip: 0, settles: false, bytes: 1 };
    const singleSegment = (flags >> 5) & 1;
    const dictionaryBytes = (1 << (flags & 3)) >> 1;
    const sizeBytes = flags >> 6 === 0 ? singleSegment : 1 << (flags >> 6);
    skip = 1 - singleSegment + dictionaryBytes + sizeBytes;
    for (let last = false; !last;) {
      const header = yield { skip, settles: true, bytes: 3 };
      last = (header & 1) === 1;
      skip = ((header >> 1) & 3) === RLE_BLOCK ? 1 : header >> 3;
    }
    if (flags & 4) skip += 4;
  }
}

/**
 * A zstd decoder shows nothing of a block until it has all of it, yet part of a block can be read by other means.
 * Given each chunk in turn, this says how much of the stream is whole blocks, which the decoder has therefore shown.
 */
export function zstdBlocks(): (chunk: Buffer) => number {
  const steps = layout();
  let step = steps.next().value;
  let stepStart = 0;
  let position = 0;
  let field = 0;
  let whole = 0;
  return (chunk) => {
    const chunkStart = position;
    const end = position + chunk.length;
    for (;;) {
      const fieldStart = stepStart + step.skip;
      position = Math.min(Math.max(position, fieldStart), end);
      if (step.settles && position === fieldStart) whole = position;
      if (position === end) return whole;
      field += (chunk[position - chunkStart] as number) * 256 ** (position - fieldStart);
      if (++position < fieldStart + step.bytes) continue;
      step = steps.next(field).value;
      stepStart = position;
      field = 0;
    }
  };
}
