import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/programs.ts';

const FENCE = /^ *```(\w*)\n([^]*?)^ *```$/gm;

export function readPage(file: string) {
  const text = readFileSync(join(ROOT, file), 'utf8');
  const blocks = Array.from(text.matchAll(FENCE), ({ 1: language, 2: code, index }) => {
    return { file, place: `${file}:${text.slice(0, index).split('\n').length}`, language, code };
  });
  return { file, blocks, prose: text.replace(FENCE, '') };
}

export const PAGES = globSync(['*.md', 'docs/*.md'], { cwd: ROOT }).sort().map(readPage);

export const BLOCKS = PAGES.flatMap(({ blocks }) => blocks);

/** The YAML of a page, in order. */
export function yamlOf(file: string): string[] {
  return BLOCKS.filter((block) => block.file === file && block.language === 'yaml').map(({ code }) => code);
}
