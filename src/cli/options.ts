import { InvalidArgumentError, Option } from 'commander';
import { type Network, parseNetwork } from '../policy/network.ts';
import { type OriginPattern, parseOriginPattern } from '../policy/origin.ts';

export const DEFAULT_STATE_DIR = '.egress-warden';

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

/** Turns a parser that gives undefined into one that commander reports. */
export function argument<T>(parse: (text: string) => T | undefined, expected: string): (text: string) => T {
  return (text) => {
    const value = parse(text);
    if (value === undefined) throw new InvalidArgumentError(`Expected ${expected}.`);
    return value;
  };
}

/** For a flag that may be given many times. */
export function repeated<T>(parse: (text: string) => T): (text: string, previous: T[] | undefined) => T[] {
  return (text, previous = []) => [...previous, parse(text)];
}

export const endpoint = argument((text): Endpoint | undefined => {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]+)):([0-9]{1,5})$/.exec(text) ?? [];
  const host = bracketed ?? plain;
  return host === undefined || Number(port) > 65_535 ? undefined : { host, port: Number(port) };
}, 'HOST:PORT');

export const network: (text: string) => Network = argument(parseNetwork, 'a CIDR such as 10.0.0.0/8');

export const originPattern: (text: string) => OriginPattern = argument(
  parseOriginPattern,
  'an origin such as https://api.example.test or https://*.example.test',
);

export function filesOption(): Option {
  return new Option('-f, --filename <path>', 'a manifest, or a folder of them (repeatable)').argParser(
    repeated(String),
  );
}

export function asOption(): Option {
  return new Option('--as <namespace/serviceaccount>', 'the calling agent').default('default/default');
}

export function outputOption(): Option {
  return new Option('-o, --output <format>', 'how to print the result').choices(['text', 'json']).default('text');
}

/** The operator's ceilings. The gateway and the controller must be given the same ones. */
export function ceilingOptions(): Option[] {
  return [
    new Option('--tenant-networks <cidr>', "what tenants' networks may open (repeatable; default: none)").argParser(
      repeated(network),
    ),
    new Option('--tenant-origins <origin>', 'what tenants may be granted (repeatable; default: any)').argParser(
      repeated(originPattern),
    ),
    new Option('--deny-origins <origin>', 'hosts that nobody may reach (repeatable)').argParser(
      repeated(originPattern),
    ),
  ];
}
