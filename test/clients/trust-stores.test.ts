// The two clients that read no PEM bundle, with the files that `env` and the pod webhook give them.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { localVariables } from '../../src/clients/local.ts';
import { SYSTEM_PATHS, TRUST_FILES } from '../../src/clients/settings.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { debian, run } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';

debian('default-jdk-headless', 'chromium');
const upstream = await startUpstream({ handler: (_request, response) => response.end('through the gateway') });
const rules = [{ name: 'read', methods: ['GET'], paths: ['/a'], headers: { allow: ['*'] } }];
const gateway = await startGateway({
  stateDir: join(scratchDir(), 'with a space'),
  manifests: [permission('read', { origins: [upstream.origin], rules })],
});
after(() => Promise.all([gateway.stop(), upstream.stop()]));
const env = await localVariables(gateway.stateDir, undefined);

test('Java trusts the gateway with our trust store, and not without it', async () => {
  const source = join(scratchDir(), 'Get.java');
  writeFileSync(
    source,
    `class Get {
      public static void main(String[] args) throws Exception {
        java.net.URI.create(args[0]).toURL().openStream().transferTo(System.out);
      }
    }`,
  );
  const get = (JAVA_TOOL_OPTIONS: string) =>
    run('java', [source, `${upstream.origin}/a`], { env: { JAVA_TOOL_OPTIONS } });
  assert.match((await get(env.JAVA_TOOL_OPTIONS.replace(/"-Djavax.*/, ''))).stderr, /PKIX path building failed/);
  assert.deepEqual(upstream.take(), []);
  assert.equal((await get(env.JAVA_TOOL_OPTIONS)).stdout, 'through the gateway');
});

test('Chromium trusts the gateway with our policy file, and not without it', async () => {
  const target = Object.keys(SYSTEM_PATHS).find((path) => path.startsWith('/etc/chromium/'))!;
  // A mount namespace of its own stands for the pod, and leaves the machine's /etc alone.
  const script = `mount -t tmpfs none /etc/chromium && mkdir -p ${dirname(target)} && cp "$1" ${target} &&
    exec chromium --headless --no-sandbox --disable-background-networking --user-data-dir="$HOME" --dump-dom "$2"`;
  const browse = (policy: string) =>
    run('unshare', ['--map-root-user', '--mount', 'sh', '-c', script, 'sh', policy, `${upstream.origin}/a`], {
      env: { ...env, HOME: scratchDir() },
    });
  upstream.take();
  const refused = await browse('/dev/null');
  assert.match(refused.stdout + refused.stderr, /ERR_CERT_AUTHORITY_INVALID/);
  assert.deepEqual(upstream.take(), []);
  assert.match((await browse(join(gateway.stateDir, 'trust', TRUST_FILES.chromium))).stdout, /through the gateway/);
});
