import type { CredentialSpec } from '../api/credential.ts';
import { quote } from '../api/text.ts';
import { FORBIDDEN, foldHeaderName, HOP_HEADERS } from './header-lists.ts';
import { parseOriginPattern } from './origin.ts';
import { type Report, within } from './spec.ts';

export type KindSpec<Kind extends keyof CredentialSpec> = NonNullable<CredentialSpec[Kind]>;

/** RFC 9110 section 5.6.2. */
const HEADER_NAME = /^[!#$%&'*+.^_`|~0-9A-Za-z-]+$/;
/** They frame or route the message, or say how to read it, so a secret there would change what was judged. */
const STRUCTURAL_HEADER = /^(?:host|expect|te|trailer|accept-encoding|range|(?:content|egress|sec-websocket)-.*)$/;
/** RFC 6749 section 3.3. */
const SCOPE = /^[\x21\x23-\x5b\x5d-\x7e]+$/;

function oneOf<T extends object>(fields: T, first: keyof T & string, second: keyof T & string, report: Report): void {
  if ((fields[first] === undefined) === (fields[second] === undefined)) {
    report([], `must have exactly one of ${first} and ${second}`);
  }
}

function checkEndpoint(url: string, report: Report): void {
  const [, origin = ''] = /^(https?:\/\/[^/?#*]+)(?:\/[\x21\x22\x24-\x5b\x5d-\x7e]*)?$/.exec(url) ?? [];
  if (!parseOriginPattern(origin)) report([], 'must be an http or https URL without userinfo or a fragment');
}

function checkBasic(basic: KindSpec<'basic'>, report: Report): void {
  oneOf(basic, 'username', 'usernameFrom', report);
  if (/[:\p{Cc}]/u.test(basic.username ?? '')) report(['username'], 'may not hold ":" or a control character');
}

function checkHeader({ name, prefix }: KindSpec<'header'>, report: Report): void {
  const folded = foldHeaderName(name);
  if (!HEADER_NAME.test(name)) report(['name'], `${quote(name)} is not a header name`);
  else if (STRUCTURAL_HEADER.test(folded) || HOP_HEADERS.has(folded) || FORBIDDEN.has(folded)) {
    report(['name'], `${quote(name)} frames or routes a request, and may not carry a secret`);
  }
  if (prefix !== undefined && !/^[\x21-\x7e][\x20-\x7e]*$/.test(prefix)) {
    report(['prefix'], 'must be printable ASCII, and not start with a space');
  }
}

function checkOAuth2(oauth2: KindSpec<'oauth2'>, report: Report): void {
  const { grant, clientSecret, clientSecretIn, privateKey, assertion, resource } = oauth2;
  oneOf(oauth2, 'clientSecret', 'privateKey', report);
  checkEndpoint(oauth2.tokenUrl, within(report, 'tokenUrl'));
  if (grant === 'JWTBearer' && !privateKey) report(['grant'], 'JWTBearer needs privateKey');
  if (assertion && !privateKey) report(['assertion'], 'needs privateKey');
  if (clientSecretIn && !clientSecret) report(['clientSecretIn'], 'needs clientSecret');
  if (assertion?.subject && grant !== 'JWTBearer') report(['assertion', 'subject'], 'needs "grant: JWTBearer"');
  if (resource !== undefined && (!URL.canParse(resource) || resource.includes('#'))) {
    report(['resource'], 'must be an absolute URI without a fragment');
  }
  for (const [at, scope] of oauth2.scopes?.entries() ?? []) {
    if (!SCOPE.test(scope)) report(['scopes', at], `${quote(scope)} must be one scope, without spaces or quotes`);
  }
}

/** Where a GitHub App asks for tokens. Undefined if its origins do not tell. */
export function githubApiUrl({ origins, github }: CredentialSpec): string | undefined {
  if (github?.app?.apiUrl !== undefined) return github.app.apiUrl.replace(/\/$/, '');
  const parsed = origins.flatMap((text) => parseOriginPattern(text) ?? []);
  for (const { text } of parsed) {
    const [, site] = /^https:\/\/(?:.+\.)?(github\.com|[^.*]+\.ghe\.com)$/.exec(text) ?? [];
    if (site !== undefined) return `https://api.${site}`;
  }
  const api = parsed.find(({ host }) => host.startsWith('api.'));
  const server = parsed.find(({ host }) => !host.startsWith('*'));
  return api?.text ?? (server && `${server.text}/api/v3`);
}

function checkGitHub(spec: CredentialSpec, github: KindSpec<'github'>, report: Report): void {
  oneOf(github, 'token', 'app', report);
  if (!github.app) return;
  const { repositories, permissions } = github.app;
  const apiUrl = githubApiUrl(spec);
  if (apiUrl === undefined) report(['app', 'apiUrl'], 'is required when every origin is a wildcard');
  else checkEndpoint(apiUrl, within(report, 'app', 'apiUrl'));
  // An empty list reads as "nothing", but would ask GitHub for all that the installation has.
  if (repositories?.length === 0) report(['app', 'repositories'], 'must not be empty: leave it out to mean all');
  if (permissions && Object.keys(permissions).length === 0) {
    report(['app', 'permissions'], 'must not be empty: leave it out to mean all');
  }
  for (const [at, name] of repositories?.entries() ?? []) {
    if (name.includes('/')) report(['app', 'repositories', at], `${quote(name)} must be a name without its owner`);
  }
}

/** What the schema cannot say of a spec that has exactly one kind. */
export function checkKind(spec: CredentialSpec, report: Report): void {
  if (spec.basic) checkBasic(spec.basic, within(report, 'basic'));
  if (spec.header) checkHeader(spec.header, within(report, 'header'));
  if (spec.query && !spec.query.name.isWellFormed()) report(['query', 'name'], 'must be valid Unicode');
  if (spec.oauth2) checkOAuth2(spec.oauth2, within(report, 'oauth2'));
  if (spec.github) checkGitHub(spec, spec.github, within(report, 'github'));
  for (const field of ['region', 'service'] as const) {
    if (spec.awsSigV4 && !/^[\w.-]+$/.test(spec.awsSigV4[field])) {
      report(['awsSigV4', field], 'must be letters, digits, "-", "_" and "."');
    }
  }
  for (const [at, origin] of spec.clientCertificate ? spec.origins.entries() : []) {
    if (/^http:/i.test(origin)) report(['origins', at], `${quote(origin)} must be https to take a client certificate`);
  }
}
