import type { CardView, Row } from './view.ts';

/** Slack splits a message of over 4,000 characters, which would let text out of its code block. */
export const MAX_MESSAGE_LENGTH = 3900;
const MAX_LINE_LENGTH = 380;

const ESCAPES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '`': '\\u{60}' };

/** No link, mention or end of the code block can be written in it. */
function line(text: string): string {
  const escaped = text
    .replace(/[&<>`]/g, (character) => ESCAPES[character] as string)
    .replace(/@(?=(?:all|channel|everyone|here)\b)/gi, '\\u{40}');
  if (escaped.length <= MAX_LINE_LENGTH) return escaped;
  return `${escaped.slice(0, MAX_LINE_LENGTH).replace(/&\w*$/, '').toWellFormed()} [cut]`;
}

function rowLine({ label, text, was }: Row): string {
  return line(`${label}${was === undefined ? '' : ' (changed)'}: ${text}`);
}

export function slackMessage(view: CardView): object {
  const head = 'A call waits for approval:\n```\n';
  const foot = `\n\`\`\`\nRead it and decide: \`egress-warden approve ${view.name}\``;
  const cut = '[The card has more.]';
  const lines = [
    line(view.summary),
    ...view.facts.map(rowLine),
    line(view.effect),
    ...view.warnings.map((warning) => line(`! ${warning}`)),
    ...view.fields.map(rowLine),
  ];
  let room = MAX_MESSAGE_LENGTH - head.length - foot.length - cut.length;
  const shown = lines.filter(({ length }) => (room -= length + 1) >= 0);
  if (shown.length < lines.length) shown.push(cut);
  // A preview would make the chat service fetch a URL that the agent chose.
  return { text: head + shown.join('\n') + foot, unfurl_links: false, unfurl_media: false };
}
