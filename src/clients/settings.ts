import { posix } from 'node:path';

/** The files of a trust folder. trust.ts makes their contents. */
export const TRUST_FILES = {
  /** Our CA alone, for clients that add to their own roots. */
  authority: 'ca.crt',
  /** Public roots and our CA, for clients that replace theirs. */
  bundle: 'bundle.crt',
  java: 'truststore.p12',
  chromium: 'chromium.json',
} as const;

/**
 * Where a pod also finds those files, for programs that read no variable: stdio MCP servers are started with the
 * environment cleared, and Chromium takes extra roots from a policy folder that depends on who built it.
 */
export const SYSTEM_PATHS: Readonly<Record<string, string>> = {
  '/etc/ssl/certs/ca-certificates.crt': TRUST_FILES.bundle,
  '/etc/pki/tls/certs/ca-bundle.crt': TRUST_FILES.bundle,
  '/etc/chromium/policies/managed/egress-warden.json': TRUST_FILES.chromium,
  '/etc/opt/chrome/policies/managed/egress-warden.json': TRUST_FILES.chromium,
  '/etc/opt/chrome_for_testing/policies/managed/egress-warden.json': TRUST_FILES.chromium,
};

/** curl reads only the lower-case http_proxy, and Yarn 2 and later only their own. */
const PROXY_VARIABLES = [
  'HTTPS_PROXY',
  'https_proxy',
  'HTTP_PROXY',
  'http_proxy',
  'YARN_HTTPS_PROXY',
  'YARN_HTTP_PROXY',
];

const BUNDLE_VARIABLES = [
  'SSL_CERT_FILE',
  'REQUESTS_CA_BUNDLE',
  'CURL_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'PIP_CERT',
  // A `cafile` in npm's own settings would otherwise replace what Node trusts.
  'npm_config_cafile',
  'AWS_CA_BUNDLE',
  'CARGO_HTTP_CAINFO',
  'GRPC_DEFAULT_SSL_ROOTS_FILE_PATH',
  'HTTPLIB2_CA_CERTS',
  'CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE',
  'NIX_SSL_CERT_FILE',
];

const AUTHORITY_VARIABLES = ['NODE_EXTRA_CA_CERTS', 'DENO_CERT'];

/** `::1` stays bare: httpx crashes on `[::1]`. */
const LOOPBACK = ['localhost', '127.0.0.1', '::1'];

/** Variables that hold a list, with its separator. What the user has put there is kept, and ours follows. */
export const LIST_VARIABLES: ReadonlyMap<string, string> = new Map([
  ['NO_PROXY', ','],
  ['no_proxy', ','],
  ['JAVA_TOOL_OPTIONS', ' '],
]);

interface ClientTarget {
  readonly host: string;
  readonly port: number;
  /** `user:password`, ready to stand in a URL. */
  readonly userinfo?: string;
  /** The trust folder, as the client sees it. */
  readonly trustDir: string;
  /** Reached without the gateway, besides loopback: hosts, `.suffixes` and CIDRs. */
  readonly direct?: readonly string[];
}

/** The JVM prints these at every start, so the proxy password stays out. */
function javaOptions({ host, port, trustDir, direct = [] }: ClientTarget): string {
  const hosts = direct.filter((entry) => !entry.includes('/')).map((entry) => entry.replace(/^\./, '*.'));
  return [
    ...['http', 'https'].flatMap((scheme) => [`-D${scheme}.proxyHost=${host}`, `-D${scheme}.proxyPort=${port}`]),
    `-Dhttp.nonProxyHosts=${['localhost', '127.*', '[::1]', ...hosts].join('|')}`,
    // By default Java gives no Basic password to a proxy, even one that the program supplies.
    '-Djdk.http.auth.tunneling.disabledSchemes=',
    `-Djavax.net.ssl.trustStore=${posix.join(trustDir, TRUST_FILES.java)}`,
    '-Djavax.net.ssl.trustStoreType=PKCS12',
  ]
    .map((option) => (/[\s'"]/.test(option) ? `"${option.replaceAll('"', `"'"'"`)}"` : option))
    .join(' ');
}

/** The one table of variables that send a client through a gateway and make it trust that gateway. */
export function clientVariables(target: ClientTarget): Record<string, string> {
  const { host, port, userinfo, trustDir, direct = [] } = target;
  const proxy = `http://${userinfo ? `${userinfo}@` : ''}${host.includes(':') ? `[${host}]` : host}:${port}`;
  // An IPv6 CIDR here crashes httpx too.
  const noProxy = [...LOOPBACK, ...direct.filter((entry) => !/:.*\//.test(entry))].join(',');
  const all = (names: readonly string[], value: string): Record<string, string> =>
    Object.fromEntries(names.map((name) => [name, value]));
  return {
    ...all(PROXY_VARIABLES, proxy),
    ...all(['NO_PROXY', 'no_proxy'], noProxy),
    NODE_USE_ENV_PROXY: '1',
    // Otherwise git opens each tunnel without the password and waits to be challenged.
    GIT_HTTP_PROXY_AUTHMETHOD: 'basic',
    ...all(BUNDLE_VARIABLES, posix.join(trustDir, TRUST_FILES.bundle)),
    ...all(AUTHORITY_VARIABLES, posix.join(trustDir, TRUST_FILES.authority)),
    JAVA_TOOL_OPTIONS: javaOptions(target),
  };
}

/** The value for a variable that the user has already set to `theirs`. Applying it twice changes nothing. */
export function mergeVariable(name: string, theirs: string | undefined, ours: string): string {
  const separator = LIST_VARIABLES.get(name);
  if (separator === undefined || !theirs) return ours;
  return theirs.endsWith(ours) ? theirs : `${theirs}${separator}${ours}`;
}
