import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { ROOT } from '../support/programs.ts';
import { PAGES, readPage } from './pages.ts';

const LINKS = PAGES.flatMap(({ file, prose }) =>
  Array.from(prose.replace(/`[^`]*`/g, '').matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g), ([, path, anchor]) => ({
    file,
    target: path === '' ? file : join(dirname(file), path),
    anchor,
  })),
);

/** As GitHub derives them from headings. */
function anchorsOf(file: string): string[] {
  const headings = readPage(file).prose.match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test('each link leads to a file, and to a heading in it', () => {
  const broken = LINKS.filter(
    ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  assert.deepEqual(broken, []);
});

test('the README links to each page of the manual', () => {
  const linked = new Set(LINKS.filter(({ file }) => file === 'README.md').map(({ target }) => target));
  assert.deepEqual(
    PAGES.map(({ file }) => file).filter((file) => file.startsWith('docs/') && !linked.has(file)),
    [],
  );
});
