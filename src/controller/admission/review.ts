import { printable } from '../../api/text.ts';

/** The part of an admission.k8s.io/v1 request that we read. */
export interface AdmissionRequest<T> {
  readonly uid: string;
  readonly namespace?: string;
  readonly subResource?: string;
  readonly object: T;
  readonly oldObject?: T | null;
}

export interface Verdict {
  /** Present if the write is refused. */
  readonly refusal?: string;
  readonly warnings?: readonly string[];
  /** RFC 6902. */
  readonly patch?: readonly object[];
}

export type Webhook<T = never> = (request: AdmissionRequest<T>) => Verdict | Promise<Verdict>;

/** The API server passes on 4,096 characters of warnings in all. Past that it cuts each short, then drops the rest. */
export const MAX_WARNINGS = 10;
const MAX_WARNING_LENGTH = 380;

export function reviewOf(uid: string, { refusal, warnings = [], patch }: Verdict): object {
  const more = warnings.length - MAX_WARNINGS;
  const shown = warnings.slice(0, MAX_WARNINGS).map((warning) => printable(warning, MAX_WARNING_LENGTH));
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: {
      uid,
      allowed: refusal === undefined,
      status: refusal === undefined ? undefined : { code: 403, reason: 'Forbidden', message: refusal },
      warnings: more > 0 ? [...shown, `and ${more} more`] : shown,
      ...(patch && { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') }),
    },
  };
}
