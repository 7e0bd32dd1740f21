import type { RuleSpec } from '../../api/permission.ts';
import { Refusal } from '../../api/refusal.ts';
import { quote, quoteAll } from '../../api/text.ts';
import type { Action } from '../action.ts';
import { NameList } from '../name-list.ts';
import { type Fields, foldCase, isFields, malformed, misspelt } from './fields.ts';

type McpSpec = NonNullable<NonNullable<RuleSpec['body']>['mcp']>;

/** Conditions see a list of these as `mcp`. */
interface ToolCall {
  readonly name: string;
  readonly arguments: Fields;
}

export interface McpMessage {
  /** Undefined for a response. */
  readonly method: string | undefined;
  readonly notification: boolean;
  readonly call: ToolCall | undefined;
}

export const MCP_PARAMETERS = ['method', 'params'];

const MESSAGE_KEYS: ReadonlySet<string> = new Set(['jsonrpc', 'id', 'method', 'params', 'result', 'error']);

/** They only set a session up. `server/discover` takes the place of `initialize` from revision 2026-07-28 on. */
const SESSION_METHODS: ReadonlySet<string> = new Set(['initialize', 'server/discover', 'ping', 'tools/list']);

function notAllowed(detail: string): Refusal {
  return new Refusal('mcp-not-allowed', detail);
}

function readCall(params: unknown): ToolCall | Refusal {
  if (!isFields(params) || typeof params.name !== 'string') return malformed('A tools/call must have params.name.');
  const other = Object.keys(params).find((key) => key !== 'arguments' && foldCase(key) === 'arguments');
  if (other !== undefined) return malformed(`In a tools/call, ${misspelt(other, 'arguments')}.`);
  const given = params.arguments ?? {};
  return isFields(given) ? { name: params.name, arguments: given } : malformed('params.arguments must be an object.');
}

function readMessage(message: unknown): McpMessage | Refusal {
  if (!isFields(message) || message.jsonrpc !== '2.0') return notAllowed('The body must be JSON-RPC 2.0 messages.');
  const stray = Object.keys(message).filter((key) => !MESSAGE_KEYS.has(key));
  if (stray.length > 0) return malformed(`A JSON-RPC message may not have ${quoteAll(stray)}.`);
  const { method } = message;
  const answers = 'result' in message || 'error' in message;
  if (answers && method === undefined) return { method, notification: false, call: undefined };
  if (answers || typeof method !== 'string') return malformed('A JSON-RPC message has a method, a result or an error.');
  const call = method === 'tools/call' ? readCall(message.params) : undefined;
  if (call instanceof Refusal) return call;
  // Leaving the id out does not make a notification of another method: many servers run it all the same.
  return { method, notification: method.startsWith('notifications/') && !('id' in message), call };
}

/** The messages of a body. GET opens the server's stream and DELETE ends the session, and neither has any. */
export function readMcp(body: unknown, method: string): readonly McpMessage[] | Refusal {
  if (body === undefined && (method === 'GET' || method === 'DELETE')) return [];
  const messages: McpMessage[] = [];
  for (const item of Array.isArray(body) && body.length > 0 ? body : [body]) {
    const message = readMessage(item);
    if (message instanceof Refusal) return message;
    messages.push(message);
  }
  return messages;
}

export function mcpOperations(messages: readonly McpMessage[]): string[] {
  return messages.flatMap(({ call }) => (call ? `tool:${call.name}` : []));
}

/** A router in front of the server may go by these headers, and not by the body. */
function headerMismatch({ headers }: Action, messages: readonly McpMessage[]): Refusal | undefined {
  for (let at = 0; at < headers.length; at += 2) {
    const [name, value] = [headers[at] as string, headers[at + 1] as string];
    if (name !== 'mcp-method' && name !== 'mcp-name') continue;
    const [, encoded] = /^=\?base64\?(.*)\?=$/.exec(value) ?? [];
    const said = encoded === undefined ? value : Buffer.from(encoded, 'base64').toString();
    const agrees = ({ method, call }: McpMessage): boolean => said === (name === 'mcp-method' ? method : call?.name);
    if (messages.length === 0 || !messages.every(agrees)) {
      return notAllowed(`The header ${quote(name)} is ${quote(value)}, and must say what the body says.`);
    }
  }
  return undefined;
}

export function compileMcp({
  tools = [],
}: McpSpec): (messages: readonly McpMessage[], action: Action) => Refusal | undefined {
  const listed = NameList.of(tools);
  return (messages, action) => {
    for (const { method, notification, call } of messages) {
      if (call && !listed.has(call.name)) {
        const choice = tools.length > 0 ? `only ${quoteAll(tools)}` : 'no tool';
        return notAllowed(`The rule lists ${choice}, not ${quote(call.name)}.`);
      }
      if (!call && method !== undefined && !notification && !SESSION_METHODS.has(method)) {
        return notAllowed(`The MCP method ${quote(method)} is not allowed.`);
      }
    }
    return headerMismatch(action, messages);
  };
}
