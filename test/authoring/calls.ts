import { API } from './policy.ts';

/** The event of a call that passed in observe mode, from `METHOD PATH`. */
export function observed(operation: string, fields: object = {}): any {
  const [method, path] = operation.split(' ');
  const passed = { outcome: 'completed', status: 200, sent: true, observed: 'origin-not-allowed' };
  const agent = { namespace: 'default', serviceAccount: 'default' };
  return {
    event: 'call',
    ...passed,
    ...agent,
    method,
    origin: API,
    path,
    headerNames: ['accept'],
    requestBytes: 0,
    ...fields,
  };
}

/** The same from the sealed log, which has the path as it was sent. */
export function sealed(operation: string, fields: object = {}): any {
  return observed(operation, { route: '/', ...fields });
}

export const WITH_JSON = { contentType: 'application/json', requestBytes: 40 };
export const WITH_PUSH = { contentType: 'application/x-git-receive-pack-request', requestBytes: 400 };

export function eventLines(events: object[]): string {
  return events.map((event) => `${JSON.stringify(event)}\n`).join('');
}
