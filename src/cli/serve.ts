import { type Command, Option } from 'commander';
import { duration, durationMs } from '../api/fields.ts';
import { argument, DEFAULT_STATE_DIR, endpoint, network, repeated } from './options.ts';
import { approvalOptions } from './serve/approvals.ts';
import { auditOptions } from './serve/audit.ts';
import { clusterOptions, fileOptions } from './serve/policy.ts';
import { serve } from './serve/run.ts';
import { upstreamOptions } from './serve/upstream.ts';

const milliseconds = argument(
  (text) => (text === '0s' ? 0 : duration.safeParse(text).success ? durationMs(text) : undefined),
  'a duration such as 30s or 15m',
);

const mebibytes = argument((text) => (/^[1-9]\d{0,6}$/.test(text) ? Number(text) : undefined), 'a number of MiB');

function withDefault<T>(flags: string, description: string, parse: (text: string) => T, text: string): Option {
  return new Option(flags, description).argParser(parse).default(parse(text), text);
}

function ownOptions(): Option[] {
  return [
    withDefault('--listen <host:port>', 'the proxy and the tool door', endpoint, '127.0.0.1:3128'),
    withDefault('--admin-listen <host:port>', '/healthz, /readyz and /metrics', endpoint, '127.0.0.1:9090'),
    new Option('--state-dir <dir>', 'holds the CA and the audit log').default(DEFAULT_STATE_DIR),
    new Option('--observe-networks <cidr>', 'private ranges that observed agents may reach (repeatable)').argParser(
      repeated(network),
    ),
    withDefault('--memory-budget <mib>', "for all agents' connections, calls and held bodies", mebibytes, '256'),
    withDefault('--drain-delay <duration>', 'how long to go on accepting after SIGTERM', milliseconds, '0s'),
    withDefault('--drain-timeout <duration>', 'how long open calls then get to end', milliseconds, '30s'),
  ];
}

function podOptions(): Option[] {
  return [
    withDefault('--max-policy-age <duration>', 'attach no credential on a policy older than this', milliseconds, '15m'),
    new Option('--canary-listen <host:port>', 'a port that confined pods must fail to reach').argParser(endpoint),
    new Option('--operator-listen <host:port>', 'a loopback port for the console and audit pull').argParser(endpoint),
  ];
}

export function define(command: Command): void {
  const groups: Record<string, Option[]> = {
    'Gateway:': ownOptions(),
    'With files:': fileOptions(),
    'In a cluster (without -f):': [...clusterOptions(), ...podOptions()],
    'Upstreams:': upstreamOptions(),
    'Audit and approvals:': [...auditOptions(), ...approvalOptions()],
  };
  for (const [group, options] of Object.entries(groups)) {
    for (const option of options)
      command.addOption(option.helpGroup(option.long === '--deny-origins' ? 'Upstreams:' : group));
  }
  command.action(serve);
}
