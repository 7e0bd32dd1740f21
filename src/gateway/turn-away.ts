import type { Agent } from '../api/agent.ts';
import { REASONS } from '../api/reasons.ts';
import type { Refusal } from '../api/refusal.ts';
import type { Recorder } from '../audit/recorder.ts';
import { newFacts, noteAgent } from './facts.ts';
import type { Judge } from './judge.ts';
import { type RefusalDocument, refusalDocument } from './refusal-document.ts';

/** What a door knows of a caller whose bytes never became a request for the pipeline. */
export interface Stranger {
  readonly address: string;
  readonly door?: 'tool';
  readonly method?: string;
  origin?: string;
  agent?: Agent;
}

/** Records the outcome, and gives the refusal to send. `answered` says whether the caller can still be told. */
export type TurnAway = (stranger: Stranger, refusal: Refusal, answered: boolean) => RefusalDocument;

export function turningAway(recorder: Recorder, judge: Judge): TurnAway {
  return ({ address, door, method, origin, agent }, refusal, answered) => {
    const facts = Object.assign(newFacts(door ?? 'proxy', address), { method, origin });
    const document = refusalDocument(refusal, facts.callId, false);
    const record = (known: Agent | undefined): void => {
      if (known) noteAgent(facts, known);
      recorder.finished(facts, {
        outcome: REASONS[refusal.reason].outcome,
        reason: refusal.reason,
        detail: refusal.detail,
        status: answered ? document.status : undefined,
        sent: false,
        durationMs: 0,
        decisionMs: 0,
        upstreamMs: undefined,
        requestBytes: 0,
        responseBytes: 0,
      });
    };
    if (agent || refusal.reason === 'proxy-auth-required' || refusal.reason === 'unknown-agent') record(agent);
    else void judge.agentAt(address).then(record);
    return document;
  };
}
