import type { Labels } from '../api/agent.ts';
import { ApiError, type Cluster } from '../kube/cluster.ts';

export interface Finding {
  readonly check: string;
  /** `failed` and `unknown` both mean that the namespace cannot be called confined. */
  readonly status: 'ok' | 'warning' | 'failed' | 'unknown';
  readonly message: string;
  /** What to do about it. */
  readonly fix?: string;
}

/** A finding before it has its check's name. */
export type Result = Omit<Finding, 'check'>;

/** What is being examined. */
export interface Patient {
  readonly cluster: Cluster;
  readonly namespace: string;
  /** The gateway's own namespace. */
  readonly home: string;
}

export const ok = (message: string): Result => ({ status: 'ok', message });
export const warning = (message: string, fix?: string): Result => ({ status: 'warning', message, fix });
export const failed = (message: string, fix?: string): Result => ({ status: 'failed', message, fix });
export const unknown = (message: string, fix?: string): Result => ({ status: 'unknown', message, fix });

/** The server's own words if it refused, which is common for a tenant. Any other error is thrown again. */
export function refusalIn(error: unknown): string {
  if (error instanceof ApiError && error.status !== undefined) return error.explanation();
  throw error;
}

/** Runs one check. If the API server refuses it, that is a finding too, and the other checks go on. */
export async function examine(
  check: string,
  run: () => Promise<Result | Result[]>,
  whenRefused = unknown,
): Promise<Finding[]> {
  const results = await run().catch((error: unknown) => whenRefused(`Not checked: ${refusalIn(error)}`));
  return [results].flat().map((result) => ({ check, ...result }));
}

export async function list<T>(cluster: Cluster, path: string, labels: Labels = {}): Promise<T[]> {
  const labelSelector = Object.entries(labels)
    .map((pair) => pair.join('='))
    .join(',');
  return (await cluster.call<{ items: T[] }>('GET', path, { query: { labelSelector } })).items;
}
