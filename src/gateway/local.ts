import { Refusal } from '../api/refusal.ts';
import type { Judge } from './judge.ts';
import type { LocalRequest } from './proxy/door.ts';
import { sendRefusal } from './proxy/http1-reply.ts';
import { wireRefusal } from './proxy/refusal-forms.ts';
import { refusalDocument } from './refusal-document.ts';
import type { TurnAway } from './turn-away.ts';

/** Answers requests for the gateway itself. */
export function localDoor(judge: Judge, turnAway: TurnAway): (request: LocalRequest) => void {
  const serve = async ({ caller, target, response }: LocalRequest): Promise<void> => {
    if (target !== '/v1/identity') {
      const refusal = new Refusal(
        'invalid-url',
        'This is a proxy: set HTTPS_PROXY to it, and call the URL that you want.',
      );
      return sendRefusal(response, wireRefusal(turnAway({ address: caller.address }, refusal, true)));
    }
    const who = await judge.identify(caller);
    if (who instanceof Refusal) return sendRefusal(response, wireRefusal(refusalDocument(who, '', false)));
    const { namespace, serviceAccount, pod, mode } = who.agent;
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ namespace, serviceAccount, pod, mode, proven: who.proven }));
  };
  return (request) => void serve(request);
}
