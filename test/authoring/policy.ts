import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeYaml } from '../../src/files/yaml-writer.ts';
import { credential, permission } from '../support/manifests.ts';
import { scratchDir } from '../support/scratch.ts';

export const API = 'https://api.example.test';
export const JSON_BODY = { contentTypes: ['application/json'] };
export const SHAPED_BODY = { schema: { type: 'object', properties: { amount: { type: 'integer' } } } };

/** A credential that lint has nothing to say about. */
export function key(name: string, spec: object = {}) {
  const described = { label: name, account: 'acme', owner: 'platform', expiresAt: '2099-01-01T00:00:00Z' };
  return credential(name, { ...described, origins: [API], bearer: { token: { name, key: 'token' } }, ...spec });
}

/** A rule from `METHOD,METHOD PATH`. */
export function rule(name: string, operation: string, spec: object = {}) {
  const [methods, path] = operation.split(' ');
  return { name, methods: methods.split(','), paths: [path], ...spec };
}

/** A permission for the credential `main`, on public addresses. */
export function grant(name: string, rules: object[], spec: object = {}) {
  return permission(name, { credential: 'main', origins: [API], networks: undefined, rules, ...spec });
}

/** Saves YAML documents, or text, in a new folder. */
export function saved(name: string, content: object[] | string): string {
  const file = join(scratchDir(), name);
  writeFileSync(file, typeof content === 'string' ? content : content.map((value) => writeYaml(value)).join(''));
  return file;
}
