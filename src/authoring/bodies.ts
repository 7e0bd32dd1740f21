// The smallest bodies that do a named thing, for requests that are only judged.

export function jsonBody(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value));
}

export function graphqlCall(kind: string, field: string): object {
  return { query: `${kind} { ${field} }` };
}

export function toolCall(name: string): object {
  return { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: {} } };
}

/** A form with an empty part of each name. */
export async function multipartBody(names: readonly string[]): Promise<{ bytes: Buffer; type: string }> {
  const form = new FormData();
  for (const name of names) form.append(name, '');
  const encoded = new Response(form);
  return { bytes: Buffer.from(await encoded.arrayBuffer()), type: encoded.headers.get('content-type') as string };
}

/** The commands of a push (gitprotocol-pack(5)). As in a refspec, `:REF` deletes. */
export function pushBody(refs: readonly string[]): Buffer {
  const packets = refs.map((ref, at) => {
    const target = ref.startsWith(':') ? `${'0'.repeat(40)} ${ref.slice(1)}` : `${'2'.repeat(40)} ${ref}`;
    const line = `${'1'.repeat(40)} ${target}${at === 0 ? '\0report-status' : ''}\n`;
    return (Buffer.byteLength(line) + 4).toString(16).padStart(4, '0') + line;
  });
  return Buffer.from(`${packets.join('')}0000`);
}
