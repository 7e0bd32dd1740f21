import { arrange, byId, element, fitsSearch, isolated } from './dom.js';

/** Enough to look back over, and few enough to filter between two keystrokes. */
const KEPT_CALLS = 1000;
const SHOWN_CALLS = 200;
const TONES = {
  completed: 'good',
  'upstream-rejected': 'good',
  'policy-denied': 'bad',
  'human-denied': 'bad',
  'approval-expired': 'bad',
  'approval-pending': 'wait',
};

let calls = [];
let paused = false;

const urlOf = ({ origin = '', sentPath, path = '' }) => origin + (sentPath ?? path);
const toneOf = ({ outcome }) => TONES[outcome] ?? 'plain';

function particulars(call) {
  const facts = {
    Why: call.detail,
    'What would fix it': call.hint,
    URL: urlOf(call),
    Operations: call.operations?.join(', '),
    [call.reason ? 'Nearest rule' : 'Rule']: call.rule && `${call.rule} in ${call.permission}`,
    Approval: call.approval && `${call.approval}${call.approver ? `, decided by ${call.approver}` : ''}`,
    'If enforced': call.observed,
    Pod: call.pod,
    Address: call.address,
    'Reached the upstream': call.sent ? 'yes' : 'no',
    Took: `${Math.round(call.durationMs)} ms`,
    'Call id': call.callId,
  };
  const row = ([label, text]) =>
    text && element('div', {}, element('dt', {}, label), element('dd', {}, isolated(text)));
  return element('dl', {}, Object.entries(facts).map(row));
}

function row(call) {
  const result = [call.status, call.reason].filter(Boolean).join(' ');
  const summary = element(
    'summary.call',
    {},
    element('time', {}, new Date(call.time).toLocaleTimeString('en-GB')),
    element('span', {}, call.serviceAccount ? `${call.namespace}/${call.serviceAccount}` : call.client),
    element('code', {}, element('b', {}, call.method), ' ', isolated(urlOf(call))),
    element('span.quiet', {}, call.credential ?? 'none'),
    element('span', {}, element(`span.tag.${toneOf(call)}`, {}, result)),
    call.detail && element('span.why', {}, isolated(call.detail)),
  );
  return element('details', {}, summary, particulars(call));
}

function draw() {
  const tone = byId('calls-kind').querySelector(':checked').value;
  const fits = ({ call, text }) => (!tone || toneOf(call) === tone) && fitsSearch(byId('calls-filter'), text);
  const shown = calls.filter(fits).slice(0, SHOWN_CALLS);
  arrange(
    byId('calls-rows'),
    shown.map((item) => (item.node ??= row(item.call))),
  );
  byId('calls-empty').hidden = shown.length > 0;
  byId('calls-empty').textContent =
    calls.length > 0 ? 'No call fits the filter.' : 'Calls appear here as agents make them.';
}

export function addCalls(arrived, { replace = false } = {}) {
  const items = arrived.map((call) => ({ call, text: Object.values({ ...call, hint: urlOf(call) }).join(' ') }));
  calls = [...items.reverse(), ...(replace ? [] : calls)].slice(0, KEPT_CALLS);
  if (!paused) draw();
}

function togglePause() {
  paused = !paused;
  byId('calls-pause').textContent = paused ? 'Resume' : 'Pause';
  if (!paused) draw();
}

byId('calls-filter').addEventListener('input', draw);
byId('calls-kind').addEventListener('change', draw);
byId('calls-pause').addEventListener('click', togglePause);

export const callKeys = { '/': () => byId('calls-filter').focus(), p: togglePause };
