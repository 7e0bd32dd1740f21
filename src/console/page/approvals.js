import { card, stateTag } from './card.js';
import { arrange, byId, element, isolated, relativeTime, say } from './dom.js';

let views = [];
let entries = new Map();
let selected;
let drawn;

const stampOf = (view) => view && `${view.id} ${view.askedAt} ${view.state}`;
const isPending = (view) => view?.state === 'Pending';
const inCard = (selector) => byId('detail').querySelector(selector);

function entry(view) {
  const flag = isPending(view) ? view.warnings.length > 0 && element('span.tag.bad', {}, 'Look twice') : stateTag(view);
  const meta = element('span.meta', {}, flag, isolated(view.agent), relativeTime(view.askedAt));
  const onclick = () => select(view.id);
  return element('li', {}, element('button.entry', { type: 'button', onclick }, isolated(view.summary), meta));
}

function select(id) {
  selected = id;
  const view = views.find((one) => one.id === id);
  for (const [stamp, item] of entries) item.firstChild.ariaCurrent = stamp === stampOf(view) ? 'true' : null;
  // Drawing the same card again would lose a reason that is half typed.
  if (view && stampOf(view) === drawn) return;
  drawn = stampOf(view);
  const blank = [
    element('strong', {}, 'All clear'),
    'When an agent makes a call that needs a person, its card appears here.',
  ];
  byId('detail').replaceChildren(view ? card(view) : element('p.blank', {}, blank));
  byId('detail').scrollTop = 0;
}

/** `next` has the pending cards first, oldest first, so that an arrival moves none of them. */
export function showApprovals(next) {
  const pending = next.filter(isPending);
  const arrived = pending.find((view) => !entries.has(stampOf(view)));
  views = next;
  entries = new Map(next.map((view) => [stampOf(view), entries.get(stampOf(view)) ?? entry(view)]));
  const items = [...entries.values()];
  arrange(byId('pending'), items.slice(0, pending.length));
  arrange(byId('recent'), items.slice(pending.length));
  byId('none-pending').hidden = pending.length > 0;
  byId('recent-title').hidden = pending.length === next.length;
  say(byId('waiting'), pending.length > 0 ? `${pending.length}` : undefined);
  document.title = `${pending.length > 0 ? `(${pending.length}) ` : ''}egress-warden`;
  if (arrived) byId('announcement').textContent = `Waiting for approval: ${arrived.summary}`;
  // An arrival never replaces a card that is being decided.
  select(arrived && !isPending(views.find(({ id }) => id === selected)) ? arrived.id : selected);
}

function step(by) {
  const at = views.findIndex(({ id }) => id === selected);
  // Deciding a card takes the focus away with its buttons. The next one is then the first that still waits.
  const resuming = !isPending(views[at]) && isPending(views[0]) && !byId('queue').contains(document.activeElement);
  const view = views[resuming || at === -1 ? 0 : at + by];
  if (!view) return;
  select(view.id);
  entries.get(stampOf(view)).firstChild.focus();
}

export const approvalKeys = {
  j: () => step(1),
  k: () => step(-1),
  a: () => inCard('.approve')?.focus(),
  d: () => inCard('input')?.focus(),
  f: () => inCard('summary')?.click(),
};
