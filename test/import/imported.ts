import assert from 'node:assert/strict';
import { readDescription } from '../../src/authoring/import/description.ts';
import { importOpenApi } from '../../src/authoring/import/openapi.ts';
import { importYaml } from '../../src/authoring/import/report.ts';
import { judgeTrial, summarize } from '../../src/authoring/trial.ts';
import { readYaml } from '../../src/files/yaml-reader.ts';
import { compile } from '../../src/policy/compiler.ts';
import { credential } from '../support/manifests.ts';

export const ORIGIN = 'https://api.example.test';
export const FORM = 'application/x-www-form-urlencoded';

const AGENT = { namespace: 'default', serviceAccount: 'default', labels: {}, namespaceLabels: {} } as any;

/** An OpenAPI 3.0 description of these paths. */
export function describing(paths: object, more: object = {}) {
  return { openapi: '3.0.3', info: { title: 'Shop' }, servers: [{ url: ORIGIN }], paths, ...more };
}

export const query = (name: string, schema: object = { type: 'string' }, more = {}) => ({
  name,
  in: 'query',
  schema,
  ...more,
});

/** A POST whose body has this schema. */
export function posting(schema: unknown, type = 'application/json', media: object = {}) {
  return { post: { requestBody: { required: true, content: { [type]: { schema, ...media } } } } };
}

/** A multipart form with these fields, as `judge` takes it. */
export function multipart(...names: string[]) {
  const parts = names.map((name) => `--x\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n1\r\n`);
  return { body: `${parts.join('')}--x--\r\n`, type: 'multipart/form-data; boundary=x' };
}

/** Imports a description, and reads the printed YAML back as the gateway would. */
export function imported(description: object | string, options: any = {}) {
  const text = typeof description === 'string' ? description : JSON.stringify(description);
  const grantee = { serviceAccounts: ['default'], namespace: 'default' };
  const result = importOpenApi(readDescription(text, 'api.yaml'), { grantee, ...options });
  const yaml = importYaml(result);
  const documents = readYaml(yaml, 'imported.yaml');
  assert.deepEqual(
    documents.flatMap(({ ambiguities }) => ambiguities),
    [],
  );
  const permissions = documents.map(({ value }) => value as any);
  const origins = [...new Set(permissions.flatMap(({ spec }) => spec.origins))].slice(0, 64);
  const keys = options.credential
    ? [credential(options.credential, { origins, bearer: { token: { name: 's', key: 'k' } } })]
    : [];
  const snapshot = compile([...permissions, ...keys]);
  assert.deepEqual(snapshot.invalid, []);
  return {
    yaml,
    permissions,
    /** `CAUSE OPERATION` for each note. */
    notes: [...new Set(result.notes.map(({ cause, operation }) => `${cause} ${operation}`))],
    /** `allow`, or the reason for refusing. A body that is not text is sent as JSON. */
    judge: (request: string, { body, type, headers = {}, credential: named }: any = {}) => {
      const [method, target] = request.split(' ');
      const isText = typeof body === 'string';
      const typed = body === undefined ? {} : { 'Content-Type': type ?? (isText ? FORM : 'application/json') };
      const trial = {
        method,
        url: target.startsWith('/') ? ORIGIN + target : target,
        credential: named,
        headers: Object.entries<string>({ ...typed, ...headers }),
        body: body === undefined ? undefined : Buffer.from(isText ? body : JSON.stringify(body)),
        addresses: [],
      };
      const verdict = summarize(judgeTrial(snapshot, AGENT, trial, 0));
      return verdict.verdict === 'deny' ? verdict.reason : verdict.verdict;
    },
  };
}

/** Holds each request against the verdict beside it. */
export function assertVerdicts({ judge }: ReturnType<typeof imported>, expected: Record<string, string>) {
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((request) => [request, judge(request)])), expected);
}
