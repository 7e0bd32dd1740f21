import { api, element, isolated, relativeTime, say } from './dom.js';

/** A card that appears under the pointer or a held key must not take the click that was meant for another. */
const ARMING_MS = 500;
const TONES = { Pending: 'wait', Approved: 'good', Used: 'good', Denied: 'bad' };

export const stateTag = ({ state }) => element(`span.tag.${TONES[state] ?? 'plain'}`, {}, state);

function rows(list, tag) {
  const row = ({ label, text, was }) =>
    element(
      was === undefined ? 'div' : 'div.changed',
      {},
      element('dt', {}, isolated(label)),
      element('dd', {}, isolated(text), was !== undefined && element('small', {}, 'changed, was ', isolated(was))),
    );
  return element(tag, {}, list.map(row));
}

function fullRequest({ id, name }) {
  const content = element('div');
  const details = element('details.full', {}, element('summary', {}, 'Full request'), content);
  details.addEventListener('toggle', async () => {
    if (!details.open) return;
    content.replaceChildren(element('p.quiet', {}, 'Asking the gateway…'));
    try {
      const { lines, notes, savable } = await api(`request?id=${id}`);
      content.replaceChildren(
        element('pre', { tabIndex: 0, dir: 'ltr' }, lines.join('\n')),
        ...notes.map((note) => element('p.notice', {}, note)),
        ...(savable ? [element('a', { href: `api/body?id=${id}`, download: `${name}.bin` }, 'Save the body')] : []),
      );
    } catch (error) {
      content.replaceChildren(element('p.notice', {}, error.message));
    }
  });
  return details;
}

function verdictForm({ id, askedAt, scope, effect }) {
  const fault = element('p.notice.bad', { role: 'alert', hidden: true });
  const reason = element('input', {
    ariaLabel: 'Reason for denying',
    placeholder: 'Why not? The agent will read this',
  });
  const label = scope === 'Call' ? 'Approve once' : 'Approve session';
  const approve = element('button.approve', { type: 'button', ariaDisabled: 'true' }, label);
  const form = element('form', {}, reason, element('button.deny', {}, 'Deny'), approve);
  const send = (verdict) => api('decision', { id, askedAt, ...verdict }).catch((error) => say(fault, error.message));
  setTimeout(() => (approve.ariaDisabled = 'false'), ARMING_MS);
  approve.addEventListener('click', () => approve.ariaDisabled === 'false' && send({ state: 'Approved' }));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    void send({ state: 'Denied', reason: reason.value });
  });
  return element('footer.verdict', {}, fault, element('p.quiet', {}, effect), form);
}

function outcome({ state, scope, decidedBy, reason, endsAt }) {
  const approved = `Approved by ${decidedBy}`;
  const words = {
    Approved: [
      `${approved}. ${scope === 'Call' ? 'The call goes out when the agent sends it. This' : 'The session'} ends `,
      relativeTime(endsAt),
      '.',
    ],
    Used: [`${approved}, and used.`],
    Denied: [`Denied by ${decidedBy}`, ...(reason ? [': ', isolated(reason)] : ['.'])],
    Expired: [decidedBy ? `${approved}, and since expired.` : 'Nobody decided in time.'],
    Void: ['The rule or the credential has changed since this was asked.'],
  };
  return element(
    'footer.verdict',
    {},
    element(`p.notice.${TONES[state] ?? 'plain'}`, { role: 'status' }, words[state]),
  );
}

export function card(view) {
  const pending = view.state === 'Pending';
  const when = pending ? ['expires ', relativeTime(view.endsAt)] : ['asked ', relativeTime(view.askedAt)];
  return element(
    'article.card.panel',
    {},
    element(
      'header',
      {},
      element('h1', {}, isolated(view.summary)),
      element('p.meta', {}, stateTag(view), isolated(view.name), element('span', {}, when)),
      view.warnings.map((warning) => element('p.notice.bad', {}, warning)),
    ),
    element('section', {}, rows(view.facts, 'dl')),
    view.fields.length > 0 && element('section', {}, element('h2', {}, 'In the request'), rows(view.fields, 'dl.mono')),
    pending && fullRequest(view),
    pending ? verdictForm(view) : outcome(view),
  );
}
