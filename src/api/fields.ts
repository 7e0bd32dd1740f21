import { z } from 'zod';

/** The name of a Kubernetes object (RFC 1123 subdomain). */
export const objectName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/, 'must be lower-case letters, digits, "-" and "."');

export const timestamp = z.iso.datetime({ offset: true, error: 'must be a time such as "2030-01-01T00:00:00Z"' });

export const duration = z
  .string()
  .max(8)
  .regex(/^[1-9][0-9]*[smhd]$/, 'must be a whole number of s, m, h or d, such as "15m"');

const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Milliseconds in a text that `duration` accepts. */
export function durationMs(text: string): number {
  return Number.parseInt(text, 10) * (UNIT_MS[text.slice(-1)] ?? Number.NaN);
}

export const origin = z.string().min(1).max(300);

export const labelSelector = z.strictObject({
  matchLabels: z
    .record(z.string().max(317), z.string().max(63))
    .optional()
    .describe('Labels that must all be present.'),
  matchExpressions: z
    .array(
      z.strictObject({
        key: z.string().min(1).max(317).describe("The label's name."),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']).describe('How the label is tested.'),
        values: z.array(z.string().max(63)).max(256).optional().describe('For In and NotIn.'),
      }),
    )
    .max(32)
    .optional()
    .describe('Tests that must all hold.'),
});

export type LabelSelector = z.infer<typeof labelSelector>;
