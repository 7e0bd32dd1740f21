import { api, arrange, byId, element, fitsSearch, say } from './dom.js';

let version;
let items = [];

const notices = (problems) => problems.map((problem) => element('p.notice.bad', {}, problem));
const column = (title, strong, ...notes) =>
  element(
    'div',
    {},
    element('h2', {}, title),
    strong.map((text) => element('strong', {}, text)),
    element('span.quiet', {}, notes.filter(Boolean).join(' · ')),
  );

function ruleRow({ name, origins, methods, paths, approval, limits }) {
  const tags = [
    approval && element('span.tag.wait', {}, approval),
    ...limits.map((text) => element('span.tag', {}, text)),
  ];
  return element(
    'div.rule',
    {},
    element(
      'div',
      {},
      paths.map((path) => element('code', {}, element('b', {}, methods.join(', ')), ` ${path}`)),
    ),
    element(
      'div.quiet',
      {},
      origins.map((origin) => element('code', {}, origin)),
    ),
    element('div.limits', {}, element('span.quiet', {}, name), tags),
  );
}

function grantPanel({ key, subjects, credential, expiresAt, problems, rules }) {
  const { label, account, owner, kind } = credential ?? {};
  const about = [label && credential.key, kind, account && `account ${account}`, owner && `owner ${owner}`];
  return element(
    'article.grant.panel',
    {},
    element(
      'header',
      {},
      column('Who', subjects),
      column(
        'With which credential',
        [label ?? credential?.key ?? 'None'],
        ...about,
        credential?.expiresAt && `until ${credential.expiresAt}`,
      ),
      column('Permission', [key], expiresAt && `until ${expiresAt}`),
    ),
    notices(problems),
    rules.map(ruleRow),
  );
}

function invalidPanel({ kind, key, problems }) {
  const header = element('header', {}, column(`Invalid ${kind}: it grants nothing`, [key]));
  return element('article.grant.panel', {}, header, notices(problems));
}

function draw() {
  const shown = items.filter(({ text }) => fitsSearch(byId('grants-filter'), text)).map(({ node }) => node);
  const blank = items.length > 0 ? 'No grant fits the filter.' : 'Nothing is granted.';
  arrange(byId('grants-list'), shown.length > 0 ? shown : [element('p.blank', {}, blank)]);
}

export async function loadGrants() {
  try {
    const policy = await api('grants');
    say(byId('grants-trouble'), undefined);
    if (policy.version === version) return;
    version = policy.version;
    const nodes = [...policy.invalid.map(invalidPanel), ...policy.grants.map(grantPanel)];
    items = nodes.map((node) => ({ node, text: node.textContent }));
    byId('grants-version').textContent = `Policy version ${version}`;
    draw();
  } catch (error) {
    say(byId('grants-trouble'), error.message);
  }
}

byId('grants-filter').addEventListener('input', draw);

export const grantKeys = { '/': () => byId('grants-filter').focus() };
