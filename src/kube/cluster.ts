import { STATUS_CODES } from 'node:http';
import type { HttpMethod, KubeConfig } from '@kubernetes/client-node';
import type { Dispatcher } from 'undici';
import { API_VERSION, PLURALS } from '../api/group.ts';
import { errorMessage, printable } from '../api/text.ts';

/** Above the time that admission webhooks may take, and short enough that a stalled server is noticed. */
export const CALL_TIMEOUT_MS = 30_000;

export interface CallOptions {
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  /** Sent as JSON. */
  readonly body?: unknown;
  /** Default: JSON, or a JSON merge patch for PATCH. */
  readonly contentType?: string;
  /** The longest silence, before the answer or within it. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

export interface Cluster {
  readonly config: KubeConfig;
  /** The current context's namespace or, in a pod, the pod's. */
  readonly namespace: string | undefined;
  /** One JSON call. Rejects with an `ApiError`. */
  call<T>(method: string, path: string, options?: CallOptions): Promise<T>;
  /** A GET whose answer arrives piece by piece. */
  stream(path: string, options?: CallOptions): Promise<AsyncIterable<Buffer>>;
  /** Ends every call and connection. */
  close(): Promise<void>;
}

/** What the API server says about a failure (meta/v1 Status). */
export interface Status {
  readonly code?: number;
  readonly reason?: string;
  readonly message?: string;
}

/** Safe to log: the server's own words may quote a Secret that was sent, so they are in no message and no field. */
export class ApiError extends Error {
  /** Undefined if no answer came, in which case a write may or may not have happened. */
  readonly status: number | undefined;
  /** `NotFound`, `AlreadyExists`, `Conflict`, `Forbidden`, `Invalid` and so on. */
  readonly reason: string | undefined;
  readonly #explanation: string | undefined;

  constructor(what: string, { code, reason, message }: Status, fault?: string) {
    super(`${what}: ${fault ?? `the API server answered ${code} ${STATUS_CODES[code ?? 0] ?? ''}`}`);
    this.status = code;
    this.reason = reason;
    this.#explanation = message;
  }

  /** The server's own words, for the person who made the call. */
  explanation(): string {
    return printable(this.#explanation ?? this.message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status ?? 0);
}

/** The path of a collection or, with `name`, of one object. */
export function resourcePath(apiVersion: string, plural: string, namespace?: string, name?: string): string {
  const scope = namespace === undefined ? '' : `/namespaces/${encodeURIComponent(namespace)}`;
  const object = name === undefined ? '' : `/${encodeURIComponent(name)}`;
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}${scope}/${plural}${object}`;
}

/** `resourcePath` for one of our own kinds. */
export function egressPath(kind: keyof typeof PLURALS, namespace?: string, name?: string): string {
  return resourcePath(API_VERSION, PLURALS[kind], namespace, name);
}

type Body = Dispatcher.ResponseData['body'];

/** Follows `kubeconfig` if given, else KUBECONFIG, ~/.kube/config or the pod's service account. Dials nothing yet. */
export async function connect(kubeconfig?: string): Promise<Cluster> {
  const [{ KubeConfig, RequestContext }, { Agent }] = await Promise.all([
    import('@kubernetes/client-node'),
    import('undici'),
  ]);
  const config = new KubeConfig();
  if (kubeconfig === undefined) config.loadFromDefault();
  else config.loadFromFile(kubeconfig);
  const target = config.getCurrentCluster();
  // With nothing configured, the library makes up http://localhost:8080, which it then refuses to call.
  if (!target || (target.server.startsWith('http:') && !target.skipTLSVerify)) {
    throw new Error('No Kubernetes cluster is configured. Set KUBECONFIG, or choose a context with kubectl.');
  }
  const server = target.server.replace(/\/$/, '');
  const dispatchers = new Set<Dispatcher>();
  let shared: Dispatcher | undefined;

  /** Later calls dial afresh, with the certificates that are on disk by then. Calls under way finish. */
  function retire(dispatcher: Dispatcher): void {
    if (shared !== dispatcher) return;
    shared = undefined;
    dispatcher.close(() => dispatchers.delete(dispatcher));
  }

  async function send<T>(
    method: string,
    path: string,
    { query = {}, body, contentType, timeoutMs = CALL_TIMEOUT_MS, signal }: CallOptions,
    read: (body: Body) => Promise<T> | T,
  ): Promise<T> {
    const url = new URL(server + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const context = new RequestContext(url.href, method as HttpMethod);
    await config.applySecurityAuthentication(context);
    // The library makes a dispatcher for every call. Keeping the first is what lets calls share HTTP/2 connections.
    const dispatcher = (shared ??= context.getDispatcher() ?? new Agent());
    dispatchers.add(dispatcher);
    try {
      const response = await dispatcher.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method,
        headers: {
          ...context.getHeaders(),
          accept: 'application/json',
          'content-type': contentType ?? (method === 'PATCH' ? 'application/merge-patch+json' : 'application/json'),
          'user-agent': 'egress-warden',
        },
        body: body === undefined ? undefined : JSON.stringify(body),
        headersTimeout: timeoutMs,
        bodyTimeout: timeoutMs,
        signal,
      });
      if (response.statusCode < 300) return await read(response.body);
      if (response.statusCode === 401) retire(dispatcher);
      const status = (await response.body.json().catch(() => undefined)) as Status | undefined;
      throw new ApiError(`${method} ${path}`, { ...status, code: response.statusCode });
    } catch (error) {
      if (error instanceof ApiError) throw error;
      if (!signal?.aborted) retire(dispatcher);
      throw new ApiError(`${method} ${path}`, {}, describeFault(error));
    }
  }

  return {
    config,
    namespace: config.getContextObject(config.getCurrentContext())?.namespace,
    call: <T>(method: string, path: string, options: CallOptions = {}) =>
      send(method, path, options, (body) => body.json() as Promise<T>),
    stream: (path, options = {}) => send('GET', path, options, (body) => body),
    async close() {
      await Promise.all([...dispatchers].map((dispatcher) => dispatcher.destroy()));
    },
  };
}

/** A JSON syntax error quotes the text around the fault, which may be a Secret. */
export function describeFault(error: unknown): string {
  return error instanceof SyntaxError ? 'the answer is not JSON' : errorMessage(error);
}
