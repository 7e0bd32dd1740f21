import { Refusal } from '../../api/refusal.ts';
import { quoteAll } from '../../api/text.ts';
import { NameList } from '../../policy/name-list.ts';

const compiled = new WeakMap<readonly string[], NameList>();

export function responseTooLarge(maxBytes: number): Refusal {
  return new Refusal('response-too-large', `The answer is over the limit of ${maxBytes} bytes.`);
}

/** `given` is each Content-Type of the answer. Clients differ on which one they read, so all must be listed. */
export function judgeResponseType(listed: readonly string[], given: readonly string[]): Refusal | undefined {
  let allowed = compiled.get(listed);
  if (!allowed) {
    allowed = NameList.of(listed, (type) => (type === '*/*' ? '*' : type.toLowerCase()));
    compiled.set(listed, allowed);
  }
  const types = given.map((value) => (value.split(';', 1)[0] as string).trim().toLowerCase());
  if ((types.length > 0 ? types : ['']).every((type) => allowed.has(type))) return undefined;
  const fault = types.length > 0 ? `is ${quoteAll(types)}` : 'has no Content-Type';
  return new Refusal('response-type-not-allowed', `The answer ${fault}, and must be ${quoteAll(listed)}.`);
}
