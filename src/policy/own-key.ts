/** Whether a header or query parameter is one in which APIs customarily take their key. No decision rests on it. */
export function carriesKey(name: string): boolean {
  return /^(?:x-)?token$|(?:^|[-_])(?:api[-_]?key|subscription-key|(?:api|access|o?auth|private)[-_]?token)$/i.test(
    name,
  );
}
