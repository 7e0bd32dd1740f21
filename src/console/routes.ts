import { readdirSync, readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { extname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { z } from 'zod';
import type { Approval } from '../api/approval.ts';
import { sendJson } from '../api/json-answer.ts';
import { decide } from '../approvals/decision.ts';
import { requestView } from '../approvals/full-request.ts';
import type { Ledger } from '../approvals/ledger.ts';
import { idOf } from '../approvals/lifecycle.ts';
import type { Feed } from './feed.ts';
import { GRANTS_PATH } from './grants.ts';
import { fetchHeld, type Seat } from './seat.ts';

export type Route = (request: IncomingMessage, response: ServerResponse, query: URLSearchParams) => unknown;

/** Many times a decision with the longest reason. */
export const MAX_DECISION_BYTES = 16 * 1024;

const PAGE_FOLDER = join(import.meta.dirname, 'page');
const TYPES: Readonly<Record<string, string>> = {
  '.css': 'text/css; charset=utf-8',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
};

const decision = z.strictObject({
  id: z.string(),
  askedAt: z.string(),
  state: z.enum(['Approved', 'Denied']),
  reason: z.string().optional(),
});

function pageRoutes(): [string, Route][] {
  return readdirSync(PAGE_FOLDER).map((file) => {
    const content = readFileSync(join(PAGE_FOLDER, file));
    const headers = { 'content-type': TYPES[extname(file)] };
    return [`GET ${file === 'index.html' ? '' : file}`, (_, response) => response.writeHead(200, headers).end(content)];
  });
}

/** By method and the path below the token. A route that throws is answered with the error's message. */
export function routesOf(seat: Seat, ledger: Ledger, feed: Feed): Map<string, Route> {
  const find = (id: string | null): Approval => {
    const found = ledger.all().find((approval) => idOf(approval) === id);
    if (!found) throw new Error('This approval no longer exists.');
    return found;
  };
  const routes: Record<string, Route> = {
    'GET api/feed': (_, response) => feed.open(response),
    async 'GET api/grants'(_, response) {
      const replicas = await seat.replicas();
      const grants = await Promise.any(replicas.map((replica) => replica.json(GRANTS_PATH))).catch(
        ({ errors }: AggregateError) => Promise.reject(errors[0]),
      );
      sendJson(response, grants);
    },
    async 'GET api/request'(_, response, query) {
      const held = await fetchHeld(seat, find(query.get('id')));
      sendJson(response, { ...requestView(held), savable: Boolean(held.body?.length) });
    },
    async 'GET api/body'(_, response, query) {
      const { body } = await fetchHeld(seat, find(query.get('id')));
      if (!body) throw new Error('The body is no longer at hand.');
      response.writeHead(200, { 'content-type': 'application/octet-stream', 'content-disposition': 'attachment' });
      response.end(body);
    },
    async 'POST api/decision'(request, response) {
      if (!(Number(request.headers['content-length']) <= MAX_DECISION_BYTES))
        throw new Error('The reason is too long.');
      const { id, askedAt, ...verdict } = decision.parse(await json(request));
      const approval = find(id);
      if (approval.spec.askedAt !== askedAt) throw new Error('This card has been replaced. Read the new one.');
      sendJson(response, (await decide(seat.store, approval, verdict)).status);
    },
  };
  return new Map([...pageRoutes(), ...Object.entries(routes)]);
}
