import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { dirname } from 'node:path';
import { after } from 'node:test';
import { type Manifests, startGateway } from '../support/gateway.ts';
import { ROOT, run, runCli, type RunOptions } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import type { Upstream } from '../support/upstream.ts';

export const TOKEN = 'the-real-token-0123456789';

/** What every client must show of a call to a path that is not granted: who refused, why, and what to do. */
export const PATH_REFUSAL = /egress-warden: path-not-allowed: .*Call a path that you are granted/;

/**
 * A gateway that wants a proxy password, as a pod's does, and a way to run programs with nothing in their environment
 * but what `egress-warden env` prints. It stops the upstreams too.
 */
export async function startAgent(manifests: Manifests, upstreams: Upstream[]) {
  const password = randomUUID();
  const gateway = await startGateway({ manifests, password });
  after(() => Promise.all([gateway, ...upstreams].map((server) => server.stop())));
  const printed = await runCli(['env', '--state-dir', gateway.stateDir, '--output', 'json'], {
    env: { EGRESS_WARDEN_PROXY_PASSWORD: password },
  });
  const variables: Record<string, string> = JSON.parse(printed.stdout);
  const home = scratchDir();
  const env = {
    ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])),
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    HOME: home,
    ...variables,
  };
  const attempt = (program: string, args: string[], options: RunOptions = {}) =>
    run(program, args, { cwd: home, ...options, env: { ...env, ...options.env } });

  /** Gives standard output. */
  async function succeeds(program: string, args: string[], options?: RunOptions) {
    const { status, stdout, stderr } = await attempt(program, args, options);
    assert.equal(status, 0, stderr + stdout);
    return stdout.trim();
  }

  /** Gives all that it printed, once sure that no upstream was called. */
  async function fails(program: string, args: string[], options?: RunOptions) {
    for (const upstream of upstreams) upstream.take();
    const { status, stdout, stderr } = await attempt(program, args, options);
    assert.ok(status, `it ended with ${status}: ${stdout}${stderr}`);
    for (const upstream of upstreams) assert.deepEqual(upstream.take(), []);
    return stdout + stderr;
  }

  return { gateway, variables, env, home, attempt, succeeds, fails };
}

/** Arguments for `succeeds` or `fails` that run a module, which may import this project's packages. */
export function nodeScript(source: string, env: NodeJS.ProcessEnv = {}): [string, string[], RunOptions] {
  return [process.execPath, ['--input-type=module', '--eval', source], { cwd: ROOT, env }];
}

/** Checks that calls arrived, each with the real token and no trace of the placeholder, and gives them. */
export function takeAuthorized(upstream: Upstream, header = 'authorization', value = `Bearer ${TOKEN}`) {
  const requests = upstream.take();
  assert.notEqual(requests.length, 0);
  for (const { headers, rawHeaders } of requests) {
    assert.equal(headers[header], value);
    assert.doesNotMatch(rawHeaders.join('\n'), /egress-|proxy-/i);
  }
  return requests;
}
