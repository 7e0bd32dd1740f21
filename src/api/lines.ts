/** The lines that each chunk ends, since awaiting them one by one is slow. A last line without its newline is dropped. */
export async function* linesOf(chunks: AsyncIterable<Uint8Array>, maxLength = Infinity): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let rest = '';
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n');
    lines[0] = rest + lines[0];
    if (lines[0].length > maxLength) throw new RangeError(`a line is longer than ${maxLength} characters`);
    rest = lines.pop() as string;
    yield lines;
  }
}
