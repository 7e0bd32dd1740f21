import { setTimeout as sleep } from 'node:timers/promises';
import type { Approval } from '../api/approval.ts';
import type { Log } from '../api/log.ts';
import { errorMessage } from '../api/text.ts';
import { type CardView, type Row, viewOf } from './view.ts';

/** Slack splits a message of over 4,000 characters, which would let text out of its code block. */
export const MAX_MESSAGE_LENGTH = 3900;
const MAX_LINE_LENGTH = 380;
const TIMEOUT_MS = 10_000;
/** The pauses before the second and third try. A card that was not announced still waits in the list. */
const RETRY_MS = [1000, 5000];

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

/** Posts new cards to a webhook. Its URL is a secret, and appears in no log. */
export class Notifier {
  readonly #url: URL;
  readonly #log: Log;
  readonly #closing = new AbortController();

  constructor(url: URL, log: Log) {
    this.#url = url;
    this.#log = log;
  }

  /** Never rejects: a chat service that is down holds up no call. */
  async announce(approval: Approval): Promise<void> {
    const body = JSON.stringify(slackMessage(viewOf(approval, Date.now())));
    const { signal } = this.#closing;
    for (const pauseMs of [...RETRY_MS, undefined]) {
      const fault = await this.#post(body);
      if (!fault || signal.aborted) return;
      this.#log.warn({ approval: approval.metadata.name, error: fault.message }, 'cannot post to --notify-url');
      if (pauseMs === undefined || !fault.passing) return;
      await sleep(pauseMs, undefined, { signal }).catch(() => undefined);
    }
  }

  close(): void {
    this.#closing.abort();
  }

  async #post(body: string): Promise<{ message: string; passing: boolean } | undefined> {
    try {
      const { request } = await import('undici');
      const { statusCode, body: answer } = await request(this.#url, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body,
        signal: AbortSignal.any([this.#closing.signal, AbortSignal.timeout(TIMEOUT_MS)]),
      });
      await answer.dump();
      if (statusCode < 300) return undefined;
      return { message: `it answered ${statusCode}`, passing: statusCode === 429 || statusCode >= 500 };
    } catch (error) {
      return { message: errorMessage(error), passing: true };
    }
  }
}
