import { dirname, isAbsolute, join } from 'node:path';
import { type Agent, localAgent } from '../../api/agent.ts';
import { durationMs } from '../../api/fields.ts';
import type { FieldPath } from '../../api/manifest.ts';
import { errorMessage } from '../../api/text.ts';
import { displayName, listFiles, readBytes } from '../../files/manifests.ts';
import { holdsManifests } from '../../files/objects.ts';
import { decodeText, faultAt, FileFaults, type Located, readYaml } from '../../files/yaml-reader.ts';
import { type Destination, parseDestination } from '../../policy/address.ts';
import { GIT_PUSH_TYPE } from '../../policy/body/git.ts';
import { Invalid } from '../../policy/model.ts';
import { parseWith } from '../../policy/spec.ts';
import { jsonBody, multipartBody, pushBody } from '../bodies.ts';
import { assumedContentType, contentTypeOf, type Header, type Trial } from '../trial.ts';
import { type Expectation, type Mutation, type Setting, type StepSpec, suiteSchema } from './schema.ts';

export interface Step {
  readonly name: string;
  readonly line: number;
  readonly trial: Trial;
  readonly redirectsTo: string | undefined;
  readonly expect: Expectation | undefined;
  readonly rule: string | undefined;
  readonly repeat: number;
  readonly waitMs: number;
  readonly approve: boolean;
}

/** A sequence, or a case, which is a sequence of one step. */
export interface Scenario {
  readonly name: string;
  readonly line: number;
  readonly agent: Agent;
  readonly now: number | undefined;
  readonly tenants: readonly string[];
  readonly tolerated: readonly Mutation[];
  /** Some step must be refused, or wait for a person. */
  readonly stopped: boolean;
  readonly steps: readonly Step[];
}

export interface Suite {
  readonly file: string;
  readonly policy: readonly string[];
  readonly scenarios: readonly Scenario[];
}

function beside({ file }: Located, path: string): string {
  return isAbsolute(path) ? path : join(dirname(file), path);
}

async function bodyOf(
  { body, bodyFile, form, multipart, push }: StepSpec,
  source: Located,
  field: FieldPath,
): Promise<{ bytes: Buffer; type: string }> {
  if (push) return { bytes: pushBody(push), type: GIT_PUSH_TYPE };
  if (multipart) return multipartBody(multipart);
  let bytes: Buffer;
  if (form) bytes = Buffer.from(new URLSearchParams(form as Record<string, string>).toString());
  else if (bodyFile === undefined) bytes = typeof body === 'object' ? jsonBody(body) : Buffer.from(body ?? '');
  else {
    bytes = await readBytes(beside(source, bodyFile)).catch((error: unknown) => {
      throw new FileFaults([faultAt(source, { field: [...field, 'bodyFile'], message: errorMessage(error) })]);
    });
  }
  return { bytes, type: assumedContentType(bytes) };
}

async function stepOf(spec: StepSpec, setting: Setting, source: Located, field: FieldPath): Promise<Step> {
  const [method, url] = spec.request.split(/ +/) as [string, string];
  const headers = Object.entries(spec.headers ?? {}).flatMap(([name, values]) =>
    values.map((value): Header => [name, value]),
  );
  const { bytes, type } = await bodyOf(spec, source, field);
  if (bytes.length > 0 && contentTypeOf(headers) === undefined) headers.push(['content-type', type]);
  const addresses = (spec.address ?? setting.address ?? []).map((text) => parseDestination(text) as Destination);
  return {
    name: spec.name ?? spec.request,
    line: source.lineOf(field),
    trial: { method, url, credential: spec.credential, headers, body: bytes, addresses },
    redirectsTo: spec.redirectsTo,
    expect: spec.expect,
    rule: spec.rule,
    repeat: spec.repeat ?? 1,
    waitMs: spec.wait === undefined ? 0 : durationMs(spec.wait),
    approve: spec.approve === true,
  };
}

function stage(setting: Setting, fallback: Agent): Pick<Scenario, 'agent' | 'now' | 'tenants' | 'tolerated'> {
  const base = setting.as === undefined ? fallback : (localAgent(setting.as) as Agent);
  const namespaceLabels = { ...setting.namespaceLabels, ...base.namespaceLabels };
  return {
    agent: { ...base, labels: setting.labels ?? base.labels, namespaceLabels },
    now: setting.now === undefined ? undefined : Date.parse(setting.now),
    tenants: setting.tenant ?? [],
    tolerated: setting.tolerate ?? [],
  };
}

async function suiteOf(source: Located, fallback: Agent): Promise<Suite> {
  const parsed = parseWith(suiteSchema, source.value);
  const problems = [...(parsed instanceof Invalid ? parsed.problems : []), ...source.ambiguities];
  if (parsed instanceof Invalid || problems.length > 0) {
    throw new FileFaults(problems.map((problem) => faultAt(source, problem)));
  }
  const { policy = [], cases = [], sequences = [], ...shared } = parsed;
  const scenarios: Scenario[] = [];
  for (const [at, spec] of cases.entries()) {
    const step = await stepOf(spec, shared, source, ['cases', at]);
    scenarios.push({
      ...stage({ ...shared, ...spec }, fallback),
      name: step.name,
      line: step.line,
      stopped: false,
      steps: [step],
    });
  }
  for (const [at, spec] of sequences.entries()) {
    const setting = { ...shared, ...spec };
    const steps = await Promise.all(
      spec.steps.map((step, n) => stepOf(step, setting, source, ['sequences', at, 'steps', n])),
    );
    const line = source.lineOf(['sequences', at]);
    scenarios.push({ ...stage(setting, fallback), name: spec.name, line, stopped: spec.expect === 'stopped', steps });
  }
  return { file: source.file, policy: policy.map((path) => beside(source, path)), scenarios };
}

/** One suite for each YAML document. In a folder, manifests and JSON files (bodies, most likely) are passed over. */
export async function readSuites(paths: readonly string[], fallback: Agent): Promise<Suite[]> {
  const { files, unreadable } = await listFiles(paths);
  if (unreadable.size > 0) throw new FileFaults([...unreadable.values()]);
  const suites: Suite[] = [];
  for (const { file, listed } of files) {
    if (listed && !/\.ya?ml$/i.test(file)) continue;
    const name = displayName(file);
    const documents = readYaml(decodeText(await readBytes(file), name), name);
    if (!holdsManifests(documents)) for (const document of documents) suites.push(await suiteOf(document, fallback));
    else if (!listed) throw new FileFaults([`${name}:1: these are manifests, not cases; give them with -f`]);
  }
  if (suites.length === 0)
    throw new FileFaults([`${paths.map(displayName).join(', ')}: there are no cases or sequences`]);
  return suites;
}
