import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { Readable } from 'node:stream';
import { sendJson } from '../../api/json-answer.ts';
import { describeProblem } from '../../api/manifest.ts';
import { Refusal } from '../../api/refusal.ts';
import { printable } from '../../api/text.ts';
import { tooLarge } from '../../policy/body-limits.ts';
import { Invalid } from '../../policy/model.ts';
import { parseOrigin } from '../../policy/origin.ts';
import type { Snapshot } from '../../policy/snapshot.ts';
import type { Identified } from '../../policy/source.ts';
import { parseWith } from '../../policy/spec.ts';
import type { OwnListeners } from '../../upstream/own-listeners.ts';
import type { Budget } from '../budget.ts';
import { Intake } from '../intake.ts';
import type { Judge } from '../judge.ts';
import type { Pipeline } from '../pipeline.ts';
import type { LocalRequest } from '../proxy/door.ts';
import { sendRefusal } from '../proxy/http1-reply.ts';
import { wireRefusal } from '../proxy/refusal-forms.ts';
import type { TurnAway } from '../turn-away.ts';
import { Collector, type ToolAnswer } from './collector.ts';
import { listPermissions } from './permissions.ts';
import { toolRequest } from './request.ts';
import { type HttpRequest, httpRequest, MAX_TOOL_CALL_BYTES, type PermissionList } from './schemas.ts';

interface ToolDoorOptions {
  readonly judge: Judge;
  readonly pipeline: Pipeline;
  readonly budget: Budget;
  readonly own: OwnListeners;
  readonly turnAway: TurnAway;
}

const ELSEWHERE = new Refusal(
  'invalid-url',
  'This is a proxy: set HTTPS_PROXY to it. It also serves /mcp, POST /v1/requests and GET /v1/permissions.',
);

const CANCELLED = new Refusal('client-gone', 'The client cancelled the tool call.');

async function readJson(message: IncomingMessage, intake: Intake): Promise<unknown> {
  if (!/^application\/json\s*(?:;|$)/i.test(message.headers['content-type'] ?? '')) {
    return new Refusal('malformed-request', 'A tool call must be sent as application/json.');
  }
  const failure = await intake.hold(MAX_TOOL_CALL_BYTES);
  if (failure || !intake.complete) return failure ?? tooLarge(MAX_TOOL_CALL_BYTES);
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(intake.bytes));
  } catch {
    return new Refusal('malformed-request', 'The tool call is not JSON in UTF-8.');
  }
}

/** What the proxy port serves itself: the tools, as MCP and as plain JSON, and the caller's identity. */
export class ToolDoor {
  readonly #options: ToolDoorOptions;

  constructor(options: ToolDoorOptions) {
    this.#options = options;
  }

  handle(local: LocalRequest): void {
    const { caller, response } = local;
    const refuse = (refusal: Refusal | undefined): void => {
      if (!refusal) return;
      const document = this.#options.turnAway({ address: caller.address, door: 'tool' }, refusal, true);
      if (response.headersSent) response.destroy();
      else sendRefusal(response, wireRefusal(document));
    };
    this.#serve(local).then(refuse, () => refuse(new Refusal('internal-error', 'The tool call could not be handled.')));
  }

  /** A page can reach loopback and the cluster's addresses, also under a name of its own that it has rebound. */
  #fromWebPage({ authority, message: { headers } }: LocalRequest): Refusal | undefined {
    const host = parseOrigin('http', authority ?? headers.host ?? '')?.host ?? '';
    const foreign = isIP(host) === 0 && !this.#options.own.hasName(host);
    if (foreign) return new Refusal('browser-not-allowed', 'The Host header is not one of the names of this gateway.');
    const scripted = headers.origin !== undefined || (headers['sec-fetch-site'] ?? 'none') !== 'none';
    return scripted ? new Refusal('browser-not-allowed', 'The request comes from a web page.') : undefined;
  }

  async #serve(local: LocalRequest): Promise<Refusal | undefined> {
    const { caller, message, response, target } = local;
    const who = this.#fromWebPage(local) ?? (await this.#options.judge.identify(caller));
    if (who instanceof Refusal) return who;
    const route = `${message.method} ${target.split('?', 1)[0]}`;
    switch (route) {
      case 'GET /v1/identity': {
        const { namespace, serviceAccount, pod, mode } = who.agent;
        return sendJson(response, { namespace, serviceAccount, pod, mode, proven: who.proven });
      }
      case 'GET /v1/permissions':
        return sendJson(response, this.#permissions(who));
      case 'GET /mcp':
      case 'DELETE /mcp':
        // MCP's way of saying that there is no stream to open and no session to end.
        return void response.writeHead(405, { allow: 'POST' }).end();
      case 'POST /mcp':
      case 'POST /v1/requests':
        return this.#post(local, who, route === 'POST /mcp');
      default:
        return ELSEWHERE;
    }
  }

  async #post(local: LocalRequest, who: Identified, mcp: boolean): Promise<Refusal | undefined> {
    const { caller, message, response } = local;
    if (response.closed) return undefined;
    const intake = new Intake(() => message, undefined, this.#options.budget.accountOf(caller.address));
    response.once('close', () => intake.release());
    const json = await readJson(message, intake);
    if (json instanceof Refusal) return json;
    if (mcp) {
      const { serveMcp } = await import('./mcp.ts');
      const tools = {
        httpRequest: (input: HttpRequest, cancelled: AbortSignal) => this.#request(input, local, intake, cancelled),
        listPermissions: () => this.#permissions(who),
      };
      await serveMcp(message, response, json, who.agent.uid, tools);
      return undefined;
    }
    const input = parseWith(httpRequest, json);
    if (input instanceof Invalid) {
      return new Refusal('malformed-request', `${printable(input.problems.map(describeProblem).join('; '), 300)}.`);
    }
    const answer = await this.#request(input, local, intake);
    if (!('reason' in answer)) return sendJson(response, answer);
    sendRefusal(response, wireRefusal(answer));
    return undefined;
  }

  #permissions({ agent }: Identified): PermissionList {
    return listPermissions(agent, (this.#options.judge.policy() as Snapshot).grantsFor(agent), Date.now());
  }

  #request(
    input: HttpRequest,
    { caller, response }: LocalRequest,
    intake: Intake,
    cancelled?: AbortSignal,
  ): Promise<ToolAnswer> {
    const asked = toolRequest(input);
    if (asked instanceof Refusal)
      return Promise.resolve(this.#options.turnAway({ address: caller.address, door: 'tool' }, asked, true));
    return new Promise((resolve) => {
      const reply = new Collector(intake, resolve);
      const openBody = (): Readable => Readable.from([asked.body]);
      reply.callId = this.#options.pipeline.handle({
        door: 'tool',
        caller,
        request: asked.request,
        defect: undefined,
        openBody,
        reply,
      });
      cancelled?.addEventListener('abort', () => reply.interrupt(CANCELLED));
      if (response.closed) reply.interrupt();
      else response.once('close', () => reply.interrupt());
    });
  }
}
