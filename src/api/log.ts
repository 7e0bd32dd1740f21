/** The process's own log, on standard error. Fields are ones that we build: never a header list, body or secret. */
export interface Log {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}
