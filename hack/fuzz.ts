// `npm run fuzz -- [--minutes N] [--seed N] [FILE...]`: the property tests of what we parse ourselves, with many more
// cases and a new seed for each round. Keep each finding as a test of its own.
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';

/** Cases for each property in a round, so that every file takes some seconds. */
const RUNS: Record<string, number> = {
  'test/policy/properties.test.ts': 20_000,
  'test/policy/url.test.ts': 10_000,
  'test/policy/headers.test.ts': 20_000,
  'test/body/properties.test.ts': 3000,
  'test/body/override.test.ts': 3000,
  'test/reliability/parsers.test.ts': 3000,
  'test/audit/tampering.test.ts': 1000,
  'test/policy/grants.test.ts': 1000,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { minutes: { type: 'string', default: '5' }, seed: { type: 'string', default: `${randomInt(2 ** 30)}` } },
});
const deadline = performance.now() + Number(values.minutes) * 60_000;
let seed = Number(values.seed);
do {
  for (const file of positionals.length > 0 ? positionals : Object.keys(RUNS)) {
    const settings = { FUZZ_SEED: `${seed}`, FUZZ_RUNS: `${RUNS[file] ?? 1000}` };
    const again = `FUZZ_SEED=${settings.FUZZ_SEED} FUZZ_RUNS=${settings.FUZZ_RUNS} npm test -- ${file}`;
    const { status, stdout, stderr } = spawnSync(process.execPath, ['--test', '--test-reporter=dot', file], {
      env: { ...process.env, ...settings },
      encoding: 'utf8',
    });
    console.log(status === 0 ? `ok      ${again}` : `FAILED  ${again}\n${stdout}${stderr}`);
    if (status !== 0) process.exitCode = 1;
  }
  seed++;
} while (performance.now() < deadline && !process.exitCode);
