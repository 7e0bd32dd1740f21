import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { curl } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';

const multipart = { fields: ['file', 'purpose'] };

it("curl's upload arrives whole, and not at all with another field after the file", async (t) => {
  const upstream = await startUpstream();
  const rules = [{ name: 'upload', methods: ['POST'], paths: ['/a'], body: { multipart, maxBytes: 4 << 20 } }];
  const gateway = await startGateway({ manifests: [permission('upload', { origins: [upstream.origin], rules })] });
  t.after(() => Promise.all([gateway.stop(), upstream.stop()]));
  const [file, content] = [join(scratchDir(), 'a.bin'), Buffer.alloc(3 << 20, '\r\n--')];
  writeFileSync(file, content);
  const upload = (field: string) => curl(gateway, ['-F', `file=@${file}`, '-F', field, `${upstream.origin}/a`]);

  assert.equal((await upload('purpose=batch')).code, 200);
  assert.ok(upstream.take()[0].body.includes(content));
  assert.equal(JSON.parse((await upload('model=other')).stdout).reason, 'schema-failed');
  assert.deepEqual(upstream.take(), []);
});
