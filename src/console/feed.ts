import type { ServerResponse } from 'node:http';
import { REASONS } from '../api/reasons.ts';
import type { Ledger } from '../approvals/ledger.ts';
import { type CardView, viewOf } from '../approvals/view.ts';
import type { LiveCall } from '../audit/live-calls.ts';
import { printableJson } from './grants.ts';

/** What a page that opens later is given of the past. The sealed log has the rest. */
export const RECENT_CALLS = 500;
const RECENT_APPROVALS = 30;
/** Changes within this time go out as one message, so that a busy gateway cannot swamp the page. */
const BATCH_MS = 50;
/** A page that is this far behind is cut off. It connects again by itself, and starts from the present. */
const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;

interface Trouble {
  approvals?: string;
  calls?: string;
}

function message(event: string, data: unknown): string {
  return `event: ${event}\ndata: ${printableJson(data)}\n\n`;
}

/** Server-sent events for every open page. */
export class Feed {
  readonly #ledger: Ledger;
  readonly #hello: object;
  readonly #pages = new Set<ServerResponse>();
  readonly #trouble: Trouble = {};
  #recent: object[] = [];
  #unsent: object[] = [];
  #approvalsChanged = false;
  #scheduled = false;

  constructor(ledger: Ledger, place: string) {
    this.#ledger = ledger;
    this.#hello = { place };
    ledger.onChange(() => {
      this.#approvalsChanged = true;
      this.#schedule();
    });
  }

  open(page: ServerResponse): void {
    page.writeHead(200, { 'content-type': 'text/event-stream' });
    page.write(message('hello', { ...this.#hello, calls: this.#recent }));
    page.write(message('approvals', this.#views()) + message('trouble', this.#trouble));
    this.#pages.add(page);
    page.on('close', () => this.#pages.delete(page));
  }

  call(call: LiveCall): void {
    this.#unsent.push({ ...call, hint: call.reason && REASONS[call.reason]?.hint });
    this.#schedule();
  }

  trouble(about: keyof Trouble, text: string | undefined): void {
    if (this.#trouble[about] === text) return;
    this.#trouble[about] = text;
    this.#send(message('trouble', this.#trouble));
  }

  /** Pending cards, oldest first, and then the latest others. */
  #views(): CardView[] {
    const now = Date.now();
    const views = this.#ledger.all().map((approval) => viewOf(approval, now));
    views.sort((a, b) => Date.parse(a.askedAt) - Date.parse(b.askedAt));
    const { pending = [], other = [] } = Object.groupBy(views, ({ state }) =>
      state === 'Pending' ? 'pending' : 'other',
    );
    return [...pending, ...other.slice(-RECENT_APPROVALS).reverse()];
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setTimeout(() => {
      const calls = this.#unsent.slice(-RECENT_CALLS);
      if (this.#approvalsChanged) this.#send(message('approvals', this.#views()));
      if (calls.length > 0) this.#send(message('calls', calls));
      this.#recent = [...this.#recent, ...calls].slice(-RECENT_CALLS);
      this.#unsent = [];
      this.#approvalsChanged = false;
      this.#scheduled = false;
    }, BATCH_MS).unref();
  }

  #send(text: string): void {
    for (const page of this.#pages) {
      if (page.writableLength > MAX_BACKLOG_BYTES) page.destroy();
      else page.write(text);
    }
  }
}
