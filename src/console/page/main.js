import { approvalKeys, showApprovals } from './approvals.js';
import { addCalls, callKeys } from './calls.js';
import { byId, say } from './dom.js';
import { grantKeys, loadGrants } from './grants.js';

const GRANTS_REFRESH_MS = 10_000;
const VIEWS = { approvals: approvalKeys, calls: callKeys, grants: grantKeys };
const NAMES = Object.keys(VIEWS);

const currentView = () => NAMES.find((name) => location.hash === `#${name}`) ?? NAMES[0];

function showView() {
  const current = currentView();
  for (const name of NAMES) byId(name).hidden = name !== current;
  for (const link of document.querySelectorAll('nav a')) link.ariaCurrent = link.hash === `#${current}` ? 'page' : null;
  for (const hint of document.querySelectorAll('[data-view]')) hint.hidden = !hint.dataset.view.includes(current);
  if (current === 'grants') void loadGrants();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches('input:not([type=radio])')) {
    if (event.key === 'Escape') event.target.blur();
    return;
  }
  const view = NAMES[Number(event.key) - 1];
  const action = VIEWS[currentView()][event.key];
  if (!view && !action) return;
  event.preventDefault();
  if (action) return action();
  location.hash = view;
  showView();
}

const feed = new EventSource('api/feed');
const on = (name, listener) => feed.addEventListener(name, ({ data }) => listener(JSON.parse(data)));
on('hello', ({ place, calls }) => {
  byId('offline').hidden = true;
  byId('place').textContent = byId('place').title = place;
  addCalls(calls, { replace: true });
});
on('approvals', showApprovals);
on('calls', addCalls);
on('trouble', ({ approvals, calls }) => {
  say(byId('approvals-trouble'), approvals);
  say(byId('calls-trouble'), calls);
});
feed.addEventListener('error', () => (byId('offline').hidden = false));

addEventListener('hashchange', showView);
addEventListener('keydown', onKey);
setInterval(() => currentView() === 'grants' && !document.hidden && loadGrants(), GRANTS_REFRESH_MS);
showView();
