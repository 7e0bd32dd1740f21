import { quote } from '../../api/text.ts';
import { splitUrl } from '../../policy/canonical.ts';
import { parseOrigin } from '../../policy/origin.ts';
import type { Description } from './description.ts';
import type { Remark } from './notes.ts';
import type { Location, Server } from './operations.ts';

/** What a permission takes. */
export const MAX_ORIGINS = 64;

export interface ServerChoice {
  readonly origin?: string | undefined;
  readonly basePath?: string | undefined;
  readonly serverVariables?: ReadonlyMap<string, string> | undefined;
}

/** The origins that serve an operation, by their base path. */
export type Bases = ReadonlyMap<string, readonly string[]>;

function serversOf({ root, version }: Description, { servers, schemes }: Location): Server[] {
  if (version !== '2.0') return servers?.length ? servers : [{ url: '/' }];
  const basePath = typeof root.basePath === 'string' ? root.basePath.replace(/^\/?/, '/') : '/';
  const { host } = root;
  if (typeof host !== 'string') return [{ url: basePath }];
  return (schemes?.length ? schemes : ['https']).map((scheme) => ({ url: `${scheme}://${host}${basePath}` }));
}

function expand({ url, variables }: Server, choice: ServerChoice, remark: Remark): string[] {
  let urls = [url];
  for (const [placeholder, name = ''] of new Map(url.matchAll(/\{([^{}]*)\}/g).map(([all, own]) => [all, own]))) {
    const { enum: listed, default: usual } = variables?.[name] ?? {};
    const chosen = choice.serverVariables?.get(name);
    let values = chosen === undefined ? listed : [chosen];
    if (!values?.length || urls.length * values.length > MAX_ORIGINS) {
      values = [usual ?? placeholder];
      remark('server-default', `${name}=${values[0]}`);
    }
    urls = urls.flatMap((each) => values.map((value) => each.split(placeholder).join(value)));
  }
  return urls;
}

/** What is left of a URL once the flags have replaced their parts, whose variables then need no values. */
function overridden({ url, variables }: Server, { origin, basePath, serverVariables }: ServerChoice): Server {
  if (origin === undefined && basePath === undefined) return { url, variables };
  // A variable with a slash in it decides where the origin ends: `{root}`, `https://{host}{base}`.
  const whole = url.replace(/\{([^{}]*)\}/g, (all, name: string) => {
    const value = serverVariables?.get(name) ?? variables?.[name]?.default;
    return value?.includes('/') ? value : all;
  });
  const [, start = '', rest = ''] = /^((?:[^/]*:)?\/\/[^/]*|\{[^/]*)?(.*)$/s.exec(whole) ?? [];
  return { url: (origin ?? start) + (basePath ?? rest.replace(/^(?:\.?\/)?/, '/')), variables };
}

export function basesOf(description: Description, location: Location, choice: ServerChoice, remark: Remark): Bases {
  const urls = serversOf(description, location).flatMap((each) => expand(overridden(each, choice), choice, remark));
  const bases = new Map<string, string[]>();
  const dropped: string[] = [];
  for (const url of urls) {
    const { scheme = '', authority = '', target = '' } = splitUrl(url.replace(/^\/\//, 'https://')) ?? {};
    const origin = parseOrigin(scheme, authority);
    // Nobody wants a key sent in the clear to a server that also has TLS.
    if (!origin || /[{}?#]/.test(target) || (scheme === 'http' && urls.includes(url.replace(/^http/i, 'https')))) {
      dropped.push(url.replace(/\/\/[^/]*@/, '//…@'));
      continue;
    }
    const base = target.replace(/\/+$/, '');
    bases.set(base, [...new Set([...(bases.get(base) ?? []), origin.text])]);
  }
  for (const url of dropped) remark(bases.size > 0 ? 'server-dropped' : 'no-server', quote(url));
  return bases;
}
