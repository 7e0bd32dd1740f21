/** A Secret's values, decoded as UTF-8 and untrimmed. The same object is handed out until a value changes. */
export type SecretData = ReadonlyMap<string, string>;

export interface SecretStore {
  /** Undefined for a Secret that is missing, unreadable or not opted in. A promise only while it is first fetched. */
  read(namespace: string, name: string): SecretData | undefined | Promise<SecretData | undefined>;
}
