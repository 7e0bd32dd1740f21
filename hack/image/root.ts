// node hack/image/root.ts DIR: lays out the image's files in DIR. The Dockerfile and product.ts both use it.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import lock from '../../package-lock.json' with { type: 'json' };
import manifest from '../../package.json' with { type: 'json' };
import { addFile, addProgram } from './files.ts';

const SOURCE = join(import.meta.dirname, '../..');
/** Type declarations and source maps are over half of what the libraries ship. */
const NEVER_LOADED = /\.(d\.[cm]?ts|map)$/;

export function layOutRoot(root: string): void {
  execFileSync(process.execPath, [join(SOURCE, 'hack/build.js')], { stdio: 'inherit' });
  const libraries = Object.entries(lock.packages).flatMap(([path, { dev }]) => (path === '' || dev ? [] : path));
  // Optional packages for other platforms are locked but not installed.
  for (const path of ['package.json', ...manifest.files, ...libraries].filter((p) => existsSync(join(SOURCE, p)))) {
    cpSync(join(SOURCE, path), join(root, 'app', path), {
      recursive: true,
      // A nested package has its own entry in the lockfile.
      filter: (file) => basename(file) !== 'node_modules' && !NEVER_LOADED.test(file),
    });
  }
  addProgram(root, '/usr/local/bin/node', process.execPath);
  addFile(root, '/usr/local/bin/egress-warden', "#!/usr/local/bin/node\nimport('/app/bin/egress-warden.js');\n", 0o755);
  addFile(root, '/etc/passwd', 'nonroot:x:65532:65532::/tmp:/sbin/nologin\n');
  addFile(root, '/etc/group', 'nonroot:x:65532:\n');
  addFile(root, '/etc/nsswitch.conf', 'hosts: files dns\n');
  mkdirSync(join(root, 'tmp'));
  chmodSync(join(root, 'tmp'), 0o1777);
}

if (import.meta.main) layOutRoot(process.argv[2]);
