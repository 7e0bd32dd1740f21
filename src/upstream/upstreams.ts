import { createSecureContext } from 'node:tls';
import { Refusal } from '../api/refusal.ts';
import { CIPHERS } from '../pki/ciphers.ts';
import { type Destination, vetAddresses } from '../policy/address.ts';
import { splitUrl } from '../policy/canonical.ts';
import { originOverCeiling } from '../policy/ceilings.ts';
import type { Ceilings } from '../policy/model.ts';
import { type Origin, parseOrigin } from '../policy/origin.ts';
import type { Permit } from '../policy/permit.ts';
import type { CompanyProxy } from './company-proxy.ts';
import type { Dialler } from './dialler.ts';
import type { Outgoing, TokenFetch, TokenRequest } from './outgoing.ts';
import type { OwnListeners } from './own-listeners.ts';
import { ConnectFailure, Pools, trustedRoots } from './pools.ts';
import { type NameService, type Resolution, Resolver } from './resolver.ts';
import type { ResponseSink } from './response-sink.ts';
import { connectRefusal, type Progress, Transfer } from './transfer.ts';

export const TOKEN_REQUEST_LIMIT_MS = 15_000;
/** A GitHub App's answer describes each repository that the token covers. */
export const MAX_TOKEN_RESPONSE_BYTES = 8 * 1024 * 1024;

export interface UpstreamOptions {
  readonly names: NameService;
  readonly dial: Dialler;
  /** PEM certificates to trust beside the public roots. */
  readonly extraRoots: readonly string[];
  readonly proxy: CompanyProxy | undefined;
  readonly own: OwnListeners;
  readonly ceilings: Ceilings;
}

const UNRESOLVED: readonly Destination[] = [];

/** The gateway's only way out. */
export class Upstreams {
  readonly #options: UpstreamOptions;
  readonly #resolver: Resolver;
  readonly #pools: Pools;

  constructor(options: UpstreamOptions) {
    const roots = trustedRoots(options.extraRoots);
    const trust = createSecureContext({ ca: roots, ciphers: CIPHERS });
    this.#options = options;
    this.#resolver = new Resolver(options.names);
    this.#pools = new Pools(options.proxy?.dialler(options.dial, trust) ?? options.dial, roots, trust);
  }

  /** Where `origin` is, if that needs no look-up. No address at all means that the company proxy resolves it. */
  known(origin: Origin): Resolution | undefined {
    if (this.#options.proxy?.resolves(origin.host)) return UNRESOLVED;
    const destinations = this.#resolver.cached(origin.host);
    return destinations && this.#elsewhere(destinations, origin);
  }

  isLookingUp({ host }: Origin): boolean {
    return this.#resolver.isLookingUp(host);
  }

  async lookUp(origin: Origin): Promise<Resolution> {
    const resolution = await this.#resolver.lookUp(origin.host);
    return resolution instanceof Refusal ? resolution : this.#elsewhere(resolution, origin);
  }

  /** The addresses in the order in which they should be tried. */
  order(destinations: readonly Destination[], { port }: Origin): readonly string[] {
    return this.#pools.order(
      destinations.map(({ text }) => text),
      port,
    );
  }

  /** The transfer is not yet started. */
  transfer(permit: Permit, outgoing: Outgoing, sink: ResponseSink, progress: Progress): Transfer {
    return new Transfer(this.#pools, permit, outgoing, sink, progress);
  }

  readonly tokenFetch: TokenFetch = async (permit, url, request) => {
    const parts = splitUrl(url);
    const origin = parts && parseOrigin(parts.scheme, parts.authority);
    if (!parts || !origin) return new Refusal('token-request-failed', 'The token URL is not a plain http(s) URL.');
    const objection = originOverCeiling(this.#options.ceilings, permit.credential?.namespace ?? '', origin);
    if (objection) return new Refusal('origin-not-allowed', `The token endpoint ${origin.text} ${objection}.`);
    const destinations = this.known(origin) ?? (await this.lookUp(origin));
    if (destinations instanceof Refusal) return destinations;
    const refusal =
      vetAddresses(destinations, permit.networks, origin.scheme === 'http') ?? vetUnresolved(destinations, origin);
    return refusal ?? this.#fetchToken(origin, this.order(destinations, origin), parts.target, request);
  };

  close(): Promise<void> {
    return this.#pools.close();
  }

  async #fetchToken(
    origin: Origin,
    addresses: readonly string[],
    path: string,
    request: TokenRequest,
  ): Promise<Response | Refusal> {
    const [address = origin.host, ...others] = addresses;
    try {
      const { statusCode, headers, body } = await this.#pools.line(origin, address, 'h1').pool.request({
        ...request,
        path,
        headers: { ...request.headers, host: origin.authority },
        signal: AbortSignal.timeout(TOKEN_REQUEST_LIMIT_MS),
        // Tokens are asked for rarely, and a kept connection could be dead by then.
        reset: true,
      });
      const chunks: Buffer[] = [];
      let size = 0;
      for await (const chunk of body as AsyncIterable<Buffer>) {
        if ((size += chunk.length) > MAX_TOKEN_RESPONSE_BYTES) throw new RangeError('too large');
        chunks.push(chunk);
      }
      const init = { status: statusCode, headers: { 'content-type': String(headers['content-type']) } };
      return new Response(size > 0 ? Buffer.concat(chunks) : null, init);
    } catch (error) {
      const place = `The token endpoint ${origin.text}`;
      if (!(error instanceof ConnectFailure))
        return new Refusal('token-request-failed', `${place} gave no whole answer.`);
      if (others.length > 0) return this.#fetchToken(origin, others, path, request);
      return new Refusal('token-request-failed', connectRefusal(error, place).detail);
    }
  }

  #elsewhere(destinations: readonly Destination[], { port }: Origin): Resolution {
    if (!this.#options.own.includes(destinations, port)) return destinations;
    return new Refusal('address-not-allowed', "That is one of the gateway's own listeners, which nothing can open.");
  }
}

/** A name that is left to the company proxy cannot be shown to lie in `networks`, so no secret goes to it in clear. */
export function vetUnresolved(destinations: readonly Destination[], { scheme, host }: Origin): Refusal | undefined {
  if (destinations.length > 0 || scheme === 'https') return undefined;
  return new Refusal('insecure-transport', `${host} is left for the upstream proxy to resolve, so it may be public.`);
}
