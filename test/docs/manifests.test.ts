import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse, parseAllDocuments } from 'yaml';
import { localAgent } from '../../src/api/agent.ts';
import { Refusal } from '../../src/api/refusal.ts';
import { judgeTrial } from '../../src/authoring/trial.ts';
import { loadPolicy } from '../../src/files/policy.ts';
import { grant, key, rule, saved } from '../authoring/policy.ts';
import { BLOCKS, yamlOf } from './pages.ts';

const KIND = /^kind: Egress(?:Permission|Credential)$/gm;

/** Blocks of YAML, and what a command is given as a here-document. */
const SOURCES = BLOCKS.flatMap(({ file, place, language, code }) => {
  const yaml = language === 'yaml' ? code : /<<'EOF'\n([^]*?)^EOF$/m.exec(code)?.[1];
  return yaml === undefined ? [] : [{ file, place, yaml }];
});

const post = (spec: object) => rule('r', 'POST /a', { body: { contentTypes: ['application/json'] }, ...spec });

/** Objects around the part of a spec that a page shows. None if it shows something else, such as the chart's values. */
function completed(part: any): object[] {
  if (Array.isArray(part)) return [grant('p', part[0].expression ? [post({ conditions: part })] : part)];
  if (part.rules && !part.kind) return [grant('p', [], part)];
  if (part.rateLimit) return [grant('p', [post(part)])];
  const { origins, ...kinds } = part;
  return Object.entries(part.kind ? {} : kinds)
    .filter(([, fields]) => /"key":/.test(JSON.stringify(fields)))
    .map(([kind, fields], at) => key(`k${at}`, { bearer: undefined, ...(origins && { origins }), [kind]: fields }));
}

test('each permission and credential compiles', async () => {
  const shown = BLOCKS.flatMap(({ code }) => code.match(KIND) ?? []).length;
  let compiled = 0;
  for (const { place, yaml } of SOURCES.filter(({ yaml }) => yaml.match(KIND))) {
    const { snapshot } = await loadPolicy([saved(place.replace(/\W/g, '-'), yaml)]);
    compiled += snapshot.permissions.size + snapshot.credentials.size;
  }
  assert.ok(shown > 0);
  assert.equal(compiled, shown);
});

test('so does each rule, condition and kind of credential that is shown by itself', async () => {
  const pages = new Set<string>();
  for (const { file, place, yaml } of SOURCES) {
    const documents = parseAllDocuments(yaml);
    assert.deepEqual(
      documents.flatMap(({ errors }) => errors),
      [],
      place,
    );
    const objects = documents.length === 1 ? completed(parse(yaml)) : [];
    if (objects.length === 0) continue;
    await loadPolicy([saved(place.replace(/\W/g, '-'), objects)]);
    pages.add(file);
  }
  for (const page of ['approvals', 'bodies', 'gateway', 'secrets']) assert.ok(pages.has(`docs/${page}.md`), page);
});

test("the README's permission gives the README's refusal", async () => {
  const credential = key('tracker-read');
  credential.metadata.namespace = 'agents';
  const { snapshot } = await loadPolicy([saved('p.yaml', yamlOf('README.md')[0]), saved('c.yaml', [credential])]);
  const { code } = BLOCKS.find(({ file, language }) => file === 'README.md' && language === 'console');
  const [, method, name, url, answer] = /-X (\w+) -H 'Egress-Credential: (\S+)' (\S+)\n([^]*), \.\.\.\}/.exec(code);
  const trial = { method, url, credential: name, headers: [], body: undefined, addresses: [] };
  const judge = (fields: object) => judgeTrial(snapshot, localAgent('agents/triage'), { ...trial, ...fields }, 0);
  const { reason, detail } = judge({}) as Refusal;
  assert.deepEqual(JSON.parse(`${answer}}`), { status: 403, reason, sent: false, detail });
  assert.ok(!(judge({ method: 'GET' }) instanceof Refusal));
});
