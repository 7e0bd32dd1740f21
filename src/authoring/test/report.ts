import { printable } from '../../api/text.ts';
import { counted } from '../print.ts';
import type { ScenarioResult, SuiteResult, Surprise } from './run.ts';

export function hasPassed({ failures, surprises }: ScenarioResult): boolean {
  return failures.length === 0 && surprises.length === 0;
}

function describeSurprise({ mutation, change, rule }: Surprise): string {
  return `surprise (${mutation}): ${change} gets through, by ${rule}`;
}

function complaints({ failures, surprises }: ScenarioResult): string[] {
  return [...failures, ...surprises.map(describeSurprise)];
}

export function describeResults(suites: readonly SuiteResult[]): string[] {
  const lines = suites.flatMap(({ file, scenarios }) => [
    file,
    ...scenarios.flatMap((scenario) =>
      hasPassed(scenario)
        ? [`  ok    ${scenario.name}`]
        : [
            `  FAIL  ${scenario.name} (${file}:${scenario.line})`,
            ...complaints(scenario).map((line) => `          ${line}`),
          ],
    ),
  ]);
  const all = suites.flatMap(({ scenarios }) => scenarios);
  const sum = (count: (scenario: ScenarioResult) => number): number =>
    all.reduce((total, each) => total + count(each), 0);
  const passed = all.filter(hasPassed).length;
  const surprises = sum((each) => each.surprises.length);
  const tolerated = sum((each) => each.tolerated.length);
  const mutants = `${counted(
    sum((each) => each.mutants),
    'mutation',
  )}, ${counted(surprises, 'surprise')}`;
  lines.push(
    '',
    `${passed} passed, ${all.length - passed} failed; ${mutants}${tolerated > 0 ? `, ${tolerated} tolerated` : ''}`,
  );
  if (surprises > 0)
    lines.push('Narrow the rule, or accept a kind of surprise with "tolerate: [KIND]" on the case or the file.');
  return lines;
}

/** XML 1.0 cannot hold control characters or noncharacters, even as references. */
function xml(text: string): string {
  return printable(text)
    .replace(/[\uFFFE\uFFFF]/g, '\uFFFD')
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function junitCase(file: string, scenario: ScenarioResult): string {
  const open = `    <testcase name="${xml(scenario.name)}" classname="${xml(file)}" file="${xml(file)}" line="${scenario.line}" time="0"`;
  const lines = complaints(scenario).map(xml);
  if (lines.length === 0) return `${open}/>`;
  const type = scenario.failures.length > 0 ? 'expectation' : 'surprise';
  return `${open}>\n      <failure type="${type}" message="${lines[0]}">${lines.join('\n')}</failure>\n    </testcase>`;
}

export function junitXml(suites: readonly SuiteResult[]): string {
  const counts = (scenarios: readonly ScenarioResult[]): string =>
    `tests="${scenarios.length}" failures="${scenarios.filter((scenario) => !hasPassed(scenario)).length}" errors="0"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="egress-warden" ${counts(suites.flatMap(({ scenarios }) => scenarios))}>`,
    ...suites.flatMap(({ file, scenarios }) => [
      `  <testsuite name="${xml(file)}" ${counts(scenarios)}>`,
      ...scenarios.map((scenario) => junitCase(file, scenario)),
      '  </testsuite>',
    ]),
    '</testsuites>\n',
  ].join('\n');
}
