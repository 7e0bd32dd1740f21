// hack/run node hack/image/product.ts NAME:TAG FILE.tar: the Dockerfile's image, made on Linux without a Docker engine.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Image, writeArchive } from './archive.ts';
import { layOutRoot } from './root.ts';

export function productImage(name: string): Image {
  const dockerfile = readFileSync(join(import.meta.dirname, '../../Dockerfile'), 'utf8');
  const lines = dockerfile.slice(dockerfile.lastIndexOf('\nFROM ')).split('\n');
  const all = (instruction: string) =>
    lines.filter((line) => line.startsWith(`${instruction} `)).map((line) => line.slice(instruction.length + 1));
  const config = { Env: all('ENV'), User: all('USER')[0], Entrypoint: JSON.parse(all('ENTRYPOINT')[0]) };
  return { names: [name], config, fill: layOutRoot };
}

if (import.meta.main) {
  const [name, file] = process.argv.slice(2);
  if (file === undefined) {
    console.error('usage: hack/run node hack/image/product.ts NAME:TAG FILE.tar');
    process.exit(2);
  }
  writeArchive(file, productImage(name));
}
