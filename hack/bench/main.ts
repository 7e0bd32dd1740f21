// `npm run bench [-- TOPIC...]`: runs the named files of topics/, or all of them, and prints Markdown tables.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { describeFigure, type Figure } from './figure.ts';

const all = readdirSync(new URL('topics', import.meta.url)).map((file) => file.replace(/\.ts$/, ''));
const named = process.argv.slice(2);
const unknown = named.filter((topic) => !all.includes(topic));
if (unknown.length > 0) {
  console.error(`No such topic: ${unknown.join(', ')}. Choose from ${all.join(', ')}.`);
  process.exit(2);
}

const [topic, ...others] = named.length > 0 ? named : all;
if (others.length > 0) {
  // A process each, since a child's peak memory starts from its parent's.
  const runs = [topic, ...others].map((one) =>
    spawnSync(process.execPath, [import.meta.filename, one], { stdio: 'inherit' }),
  );
  process.exit(runs.every(({ status }) => status === 0) ? 0 : 1);
}
const { run } = (await import(`./topics/${topic}.ts`)) as { run: () => Promise<Figure[]> };
const rows = (await run()).map(describeFigure);
console.log([`\n### ${topic}\n`, '| Figure | Measured | Target |', '| --- | --- | --- |', ...rows].join('\n'));
