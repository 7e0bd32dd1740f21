import { lookup, Resolver as DnsClient } from 'node:dns/promises';
import { LRUCache } from 'lru-cache';
import { Refusal } from '../api/refusal.ts';
import { type Destination, parseDestination } from '../policy/address.ts';

export interface DnsAnswer {
  readonly addresses: readonly string[];
  readonly ttlSeconds: number;
}

/** Rejects if the name has no address. */
export type NameService = (host: string) => Promise<DnsAnswer>;

/** The system's resolver gives no time to live. */
const SYSTEM_TTL_SECONDS = 5;
export const MAX_TTL_SECONDS = 30;
const CACHED_NAMES = 4096;

export const systemNames: NameService = async (host) => ({
  addresses: (await lookup(host, { all: true, order: 'ipv4first' })).map(({ address }) => address),
  ttlSeconds: SYSTEM_TTL_SECONDS,
});

/** Asks these servers (`ADDRESS:PORT`) and nothing else: no hosts file and no search domains. */
export function namesFrom(servers: readonly string[]): NameService {
  const client = new DnsClient({ timeout: 1000, tries: 4 });
  client.setServers(servers);
  return async (host) => {
    const answers = await Promise.allSettled([
      client.resolve4(host, { ttl: true }),
      client.resolve6(host, { ttl: true }),
    ]);
    const records = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
    if (records.length === 0 && answers[0].status === 'rejected') throw answers[0].reason;
    return { addresses: records.map(({ address }) => address), ttlSeconds: Math.min(...records.map(({ ttl }) => ttl)) };
  };
}

export type Resolution = readonly Destination[] | Refusal;

export class Resolver {
  readonly #names: NameService;
  readonly #known = new LRUCache<string, readonly Destination[]>({ max: CACHED_NAMES, ttlResolution: 0 });
  readonly #pending = new Map<string, Promise<Resolution>>();

  constructor(names: NameService) {
    this.#names = names;
  }

  /** The answer, if it needs no look-up. */
  cached(host: string): readonly Destination[] | undefined {
    let destinations = this.#known.get(host);
    if (!destinations) {
      const literal = parseDestination(host);
      if (literal) this.#known.set(host, (destinations = [literal]));
    }
    return destinations;
  }

  isLookingUp(host: string): boolean {
    return this.#pending.has(host);
  }

  /** One look-up, however many calls wait for it. */
  lookUp(host: string): Promise<Resolution> {
    let pending = this.#pending.get(host);
    if (!pending) this.#pending.set(host, (pending = this.#ask(host).finally(() => this.#pending.delete(host))));
    return pending;
  }

  async #ask(host: string): Promise<Resolution> {
    try {
      const { addresses, ttlSeconds } = await this.#names(host);
      const destinations = [...new Set(addresses)].map(parseDestination);
      if (destinations.length === 0 || !destinations.every((destination) => destination !== undefined)) {
        return new Refusal('dns-failed', `${host} has no usable address.`);
      }
      if (ttlSeconds > 0) this.#known.set(host, destinations, { ttl: Math.min(ttlSeconds, MAX_TTL_SECONDS) * 1000 });
      return destinations;
    } catch (error) {
      return new Refusal('dns-failed', `${host} could not be resolved (${(error as NodeJS.ErrnoException).code}).`);
    }
  }
}
