import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { request, type RequestOptions } from '../support/client.ts';
import type { Gateway } from '../support/gateway.ts';
import { ROOT } from '../support/programs.ts';
import type { Upstream } from '../support/upstream.ts';

export const EXAMPLES = join(ROOT, 'examples/rules');

/** An example as it is published, but for its origins, which are moved to test servers on 127.0.0.1. */
export function example(name: string, origins: Record<string, string>): string {
  const text = readFileSync(join(EXAMPLES, `${name}.yaml`), 'utf8');
  const moved = Object.entries(origins).reduce((moving, [from, to]) => moving.replaceAll(from, to), text);
  return moved.replaceAll('\n  rules:\n', '\n  networks: [127.0.0.1/32]\n  rules:\n');
}

/** POSTs to one URL with one credential, and checks what the upstream saw of each call. */
export function poster(gateway: Gateway, upstream: Upstream, credential: string, path: string, defaults = {}) {
  const send = (body: unknown, headers: object, query: string) => {
    const raw = typeof body === 'string' || body instanceof Buffer || typeof (body as any)?.pipe === 'function';
    return request(gateway, upstream.origin + path + query, {
      method: 'POST',
      headers: { 'egress-credential': credential, 'content-type': 'application/json', ...defaults, ...headers },
      body: (raw ? body : JSON.stringify(body)) as RequestOptions['body'],
    });
  };
  return {
    send,
    passes: async (body: unknown, headers = {}, query = '') => {
      const response = await send(body, headers, query);
      assert.equal(response.status, 200, response.text);
      const [seen, ...others] = upstream.take();
      assert.deepEqual(others, []);
      assert.equal(seen.headers.authorization, `Bearer example-only-${credential}`);
      if (typeof body === 'string' || body instanceof Buffer) assert.deepEqual(seen.body, Buffer.from(body));
    },
    stops: async (reason: string, detail: RegExp, body: unknown, headers = {}, query = '') => {
      const response = await send(body, headers, query);
      assert.equal(response.reason, reason, response.text);
      assert.match(response.json().detail, detail);
      assert.deepEqual(upstream.take(), []);
    },
  };
}
