import assert from 'node:assert/strict';
import { test } from 'node:test';
import { describeProblem } from '../../src/api/manifest.ts';
import { compileCredential } from '../../src/policy/compile-credential.ts';
import { githubApiUrl } from '../../src/policy/credential-kinds.ts';
import { Invalid } from '../../src/policy/model.ts';
import { credential } from '../support/manifests.ts';

const ref = { name: 'keys', key: 'value' };
const oauth2 = { tokenUrl: 'https://login.example.test/token?tenant=1', clientId: 'agent' };
const app = { id: 1, installationId: 2, privateKey: ref };

function problems(spec: object): string {
  const compiled = compileCredential(credential('c', { origins: ['https://api.example.test'], ...spec }));
  return compiled instanceof Invalid ? compiled.problems.map(describeProblem).join('\n') : '';
}

test('a kind that is nearly right is invalid, and the problem names the field', () => {
  const sound: Record<string, object> = {
    basic: { username: 'agent', password: ref },
    header: { name: 'X-Api-Key', prefix: 'Key ', value: ref },
    oauth2: { ...oauth2, clientSecret: ref, scopes: ['a:b'], resource: 'urn:api' },
    github: { app },
    awsSigV4: { accessKeyId: ref, secretAccessKey: ref, region: 'eu-west-3', service: 'execute-api' },
  };
  const slips: [string, object, RegExp][] = [
    ['basic', { usernameFrom: ref }, /exactly one of username and usernameFrom/],
    ['basic', { username: 'a:b' }, /basic.username/],
    ['header', { name: 'X Key' }, /not a header name/],
    ['header', { prefix: 'a\r\nb: ' }, /header.prefix/],
    ...['Host', 'Content_Length', 'Connection', 'Egress-Reason', 'X-HTTP-Method-Override'].map(
      (name): [string, object, RegExp] => ['header', { name }, /may not carry a secret/],
    ),
    ['oauth2', { privateKey: ref }, /exactly one of clientSecret and privateKey/],
    ['oauth2', { grant: 'JWTBearer' }, /needs privateKey/],
    ['oauth2', { assertion: { keyId: '1' } }, /needs privateKey/],
    ['oauth2', { scopes: ['read write'] }, /scopes\[0\]/],
    ['oauth2', { resource: 'api' }, /absolute URI/],
    ...['https://u:p@login.test/', 'https://*.test/', 'ftp://login.test/', 'https://login.test/#a'].map(
      (tokenUrl): [string, object, RegExp] => ['oauth2', { tokenUrl }, /tokenUrl/],
    ),
    ['github', { token: ref }, /exactly one of token and app/],
    ['github', { app: { ...app, repositories: [] } }, /repositories/],
    ['github', { app: { ...app, permissions: {} } }, /permissions/],
    ['github', { app: { ...app, repositories: ['acme/site'] } }, /without its owner/],
    ['awsSigV4', { region: 'eu/west' }, /region/],
  ];
  for (const [kind, slip, expected] of slips) {
    assert.equal(problems({ [kind]: sound[kind] }), '');
    assert.match(problems({ [kind]: { ...sound[kind], ...slip } }), expected);
  }
  const clientCertificate = { certificate: ref, privateKey: ref };
  assert.equal(problems({ clientCertificate }), '');
  assert.match(problems({ clientCertificate, origins: ['http://api.example.test'] }), /must be https/);
  assert.match(problems({ github: { app }, origins: ['https://*.example.test'] }), /apiUrl: is required/);
});

test("a GitHub App's tokens come from the API that goes with its origins", () => {
  const apiFor = (...origins: string[]) => githubApiUrl({ origins, github: { app } });
  assert.equal(apiFor('https://github.com'), 'https://api.github.com');
  assert.equal(apiFor('https://api.other.test', 'https://*.github.com'), 'https://api.github.com');
  assert.equal(apiFor('https://acme.ghe.com'), 'https://api.acme.ghe.com');
  assert.equal(apiFor('https://git.acme.test:8443'), 'https://git.acme.test:8443/api/v3');
  assert.equal(apiFor('https://notgithub.com'), 'https://notgithub.com/api/v3');
  assert.equal(apiFor('https://git.test', 'https://api.git.test'), 'https://api.git.test');
  const given = { app: { ...app, apiUrl: 'https://tokens.test/v3/' } };
  assert.equal(githubApiUrl({ origins: ['https://github.com'], github: given }), 'https://tokens.test/v3');
});
