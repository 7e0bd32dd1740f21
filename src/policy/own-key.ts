/** Whether a header or query parameter is one in which APIs customarily take their key. No decision rests on it. */
export function carriesKey(name: string): boolean {
  return /^(?:x-)?token$|(?:^|[-_])(?:api[-_]?key|subscription-key|(?:api|access|o?auth|private)[-_]?token)$/i.test(
    name,
  );
}

const NOT_KEYS: ReadonlySet<string> = new Set(['idempotency-key', 'sec-websocket-key']);

/** A wider guess, by a lower-cased name, for where a wrong one costs only a fingerprint or a remark. */
export function headerMayCarryKey(name: string): boolean {
  return carriesKey(name) || (/(?:^|[-_])(?:authorization|key|token|secret)$/.test(name) && !NOT_KEYS.has(name));
}

/** Not as wide as for a header: in a query, `page_token` and `sort_key` are ordinary. */
export function parameterMayCarryKey(name: string): boolean {
  return carriesKey(name) || name.toLowerCase() === 'key';
}
