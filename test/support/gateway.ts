import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { stringify } from 'yaml';
import { startDns } from './dns.ts';
import { eventually } from './eventually.ts';
import { cleanEnv, CLI } from './programs.ts';
import { scratchDir } from './scratch.ts';
import { upstreamCaFile } from './upstream.ts';

/** Objects, or YAML text. */
export type Manifests = object[] | string;

export interface GatewayOptions {
  /** Without any there is no `-f`, so the gateway follows `env.KUBECONFIG`. */
  manifests?: Manifests;
  /** More flags for `serve`. They come last, so they win. */
  args?: string[];
  env?: NodeJS.ProcessEnv;
  /** Give an earlier gateway's to restart it. */
  stateDir?: string;
  /** The proxy password, which the clients in client.ts then send. */
  password?: string;
  /** Another entry than the source's, such as the built bin/egress-warden.js. */
  cli?: string;
}

function writePolicy(file: string, manifests: Manifests): void {
  const documents = typeof manifests === 'string' ? [manifests] : manifests.map((manifest) => stringify(manifest));
  writeFileSync(`${file}.draft`, documents.join('---\n'));
  renameSync(`${file}.draft`, file);
}

/** Keeps a stream's text, and its JSON lines parsed. */
function collect(stream: Readable) {
  const collected = { text: '', lines: [] as any[] };
  createInterface({ input: stream }).on('line', (line) => {
    collected.text += `${line}\n`;
    if (line.startsWith('{') && line.endsWith('}')) collected.lines.push(JSON.parse(line));
  });
  return collected;
}

/** Runs `serve` as a process on free ports, with a name server of its own and trusting the test upstreams' CA. */
export async function startGateway(options: GatewayOptions = {}) {
  const { manifests, args = [], env, stateDir = join(scratchDir(), 'state'), password, cli = CLI } = options;
  const policyFile = join(scratchDir(), 'policy.yaml');
  if (manifests !== undefined) writePolicy(policyFile, manifests);
  const dns = await startDns();
  const flags = [
    manifests === undefined ? [] : ['-f', policyFile],
    ['--listen', '127.0.0.1:0', '--admin-listen', '127.0.0.1:0', '--state-dir', stateDir],
    ['--dns', dns.address, '--upstream-ca', upstreamCaFile],
    args,
  ];
  const child = spawn(process.execPath, [cli, 'serve', ...flags.flat()], {
    env: cleanEnv({ EGRESS_WARDEN_PROXY_PASSWORD: password, ...env }),
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const kill = () => child.kill('SIGKILL');
  process.on('exit', kill);
  const [out, err] = [collect(child.stdout), collect(child.stderr)];
  let ended = false;
  const exited = once(child, 'close').then(async ([status]) => {
    ended = true;
    process.off('exit', kill);
    await dns.stop();
    return status as number | null;
  });

  const logged = (message: string) => err.lines.filter(({ msg }) => msg === message);
  await eventually(() => ended || logged('listening').length > 0, { timeoutMs: 60_000 }).catch(kill);
  const [listening] = logged('listening');
  if (!listening) throw new Error(`serve ended with status ${await exited}:\n${err.text}`);
  const caFile = join(stateDir, 'ca.crt');

  return {
    /** HOST:PORT of the proxy port and of the admin port. */
    proxy: listening.proxy as string,
    admin: listening.admin as string,
    caFile,
    get ca() {
      return readFileSync(caFile, 'utf8');
    },
    password,
    stateDir,
    policyFile,
    dns,
    process: child,
    /** Resolves with the exit status. */
    exited,
    /** The JSON lines so far of standard output, and of standard error. */
    events: out.lines,
    log: err.lines,
    /** Everything printed so far, to search for what must not be there. */
    output: () => out.text + err.text,
    /** Waits for the event of a call id, or for the first event that fits. */
    event: (wanted: string | ((event: any) => unknown)) =>
      eventually(() => out.lines.find(typeof wanted === 'string' ? ({ callId }) => callId === wanted : wanted)),
    metrics: async () => (await fetch(`http://${listening.admin}/metrics`)).text(),
    /** Replaces the whole policy with a different one, and waits until the gateway has read it. */
    async apply(next: Manifests) {
      const loads = logged('policy loaded').length;
      writePolicy(policyFile, next);
      await eventually(() => logged('policy loaded').length > loads);
    },
    /** Kills it, or with 'SIGTERM' lets it drain. Resolves with the exit status. */
    stop(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      return exited;
    },
  };
}

export type Gateway = Awaited<ReturnType<typeof startGateway>>;
