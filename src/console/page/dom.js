export const byId = (id) => document.getElementById(id);

/** `tag` may carry classes: `span.tag.good`. Children that are strings become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split('.');
  const made = Object.assign(document.createElement(name), properties);
  made.classList.add(...classes);
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** Text from a request, kept from reordering its surroundings. */
export const isolated = (text) => element('bdi', { dir: 'ltr' }, text);

/** Shows `text` in the element, or hides the element if there is none. */
export function say(target, text) {
  target.hidden = !text;
  if (target.textContent !== (text ?? '')) target.textContent = text ?? '';
}

/** Makes `nodes` the children of `parent` and moves none that is in place, so that focus and selection survive. */
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of Array.from(parent.children)) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = next.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}

/** Whether `text` has every word of the search field. */
export function fitsSearch(field, text) {
  const haystack = text.toLowerCase();
  return field.value
    .toLowerCase()
    .split(/\s+/)
    .every((word) => haystack.includes(word));
}

export async function api(path, body) {
  const post = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, body && post);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

const RELATIVE = new Intl.RelativeTimeFormat('en', { style: 'narrow' });
const UNITS = Object.entries({ day: 86_400, hour: 3600, minute: 60 });

function tell(time) {
  const seconds = (Date.parse(time.dateTime) - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? ['second', 1];
  time.textContent = RELATIVE.format(Math.trunc(seconds / size), unit);
  return time;
}

/** A time such as "3m ago", which keeps itself current. */
export const relativeTime = (dateTime) => tell(element('time.relative', { dateTime, title: dateTime }));

setInterval(() => document.querySelectorAll('time.relative').forEach(tell), 1000);
