import type { Log } from '../../src/api/log.ts';
import type { CallOptions, Cluster } from '../../src/kube/cluster.ts';

/** A real connection whose reads are noted, and whose watches can be made to lag. */
export function tap(real: Cluster) {
  const reads: ({ path: string } & Record<string, any>)[] = [];
  let gate: { path: string; opened: Promise<void> } | undefined;
  const pass = (path: string) => (gate && path.endsWith(gate.path) ? gate.opened : undefined);
  const cluster: Cluster = {
    ...real,
    call<T>(method: string, path: string, options?: CallOptions) {
      reads.push({ path, ...options?.query });
      return real.call<T>(method, path, options);
    },
    async stream(path, options) {
      reads.push({ path, ...options?.query });
      await pass(path);
      const chunks = await real.stream(path, options);
      return (async function* () {
        for await (const chunk of chunks) {
          await pass(path);
          yield chunk;
        }
      })();
    },
  };
  /** Holds back watches of the collections whose path ends so, until the function that it returns is called. */
  function hold(path: string): () => void {
    const { promise, resolve } = Promise.withResolvers<void>();
    gate = { path, opened: promise };
    return resolve;
  }
  return { cluster, reads, hold };
}

export function memoryLog(): Log & { lines: any[] } {
  const lines: any[] = [];
  const note = (fields: object, msg: string) => void lines.push({ ...fields, msg });
  return { lines, info: note, warn: note, error: note };
}
