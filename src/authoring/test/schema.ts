import { z } from 'zod';
import { duration, timestamp } from '../../api/fields.ts';
import { type Reason, REASONS } from '../../api/reasons.ts';
import { parseDestination } from '../../policy/address.ts';

export const MUTATIONS = [
  'host',
  'port',
  'dns',
  'redirect',
  'credential',
  'method',
  'content-type',
  'tenant',
  'operation',
  'encoded-path',
] as const;

export type Mutation = (typeof MUTATIONS)[number];

/** Enough to spend any budget that is worth a test, in about a second. */
export const MAX_REPEAT = 100_000;

/** One item may stand without its brackets. */
function list<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return z.preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(item));
}

/** Not a number, which YAML would respell: `1.10` is 1.1. */
const text = z.string({
  error: ({ input }) => (input === undefined ? 'is required' : 'must be text: put it in quotes'),
});

const VERDICTS = ['allow', 'ask', 'deny'] as const;

const expectation = z.enum([...VERDICTS, ...(Object.keys(REASONS) as Reason[])], {
  error: 'must be allow, ask, deny, or a reason such as path-not-allowed',
});

/** What a file may set for all of its cases, and a case or sequence for itself. */
const setting = {
  as: text.regex(/^[a-z0-9-]{1,63}\/[a-z0-9.-]{1,253}$/, 'must be NAMESPACE/SERVICEACCOUNT').optional(),
  labels: z.record(z.string(), text).optional(),
  namespaceLabels: z.record(z.string(), text).optional(),
  now: timestamp.optional(),
  address: list(text.refine(parseDestination, 'must be an IP address')).optional(),
  tenant: list(text.min(1)).optional(),
  tolerate: list(z.enum(MUTATIONS)).optional(),
};

const BODY_FIELDS = ['body', 'bodyFile', 'form', 'multipart', 'push'] as const;

const call = {
  name: text.optional(),
  request: text.regex(/^[A-Z][-A-Z]* +https?:\/\/\S+$/, 'must be a method and a URL: GET https://HOST/PATH'),
  credential: text.optional(),
  headers: z.record(z.string(), list(text)).optional(),
  body: z
    .union([z.string(), z.array(z.unknown()), z.record(z.string(), z.unknown())], 'must be text, a mapping or a list')
    .optional(),
  bodyFile: text.optional(),
  form: z.record(z.string(), z.union([z.string(), z.int(), z.boolean()], 'must be text: put it in quotes')).optional(),
  multipart: list(text).optional(),
  push: list(text).optional(),
  redirectsTo: text.regex(/^https?:\/\/\S+$/, 'must be a whole URL').optional(),
  rule: text.optional(),
};

function hasOneBody(fields: Partial<Record<(typeof BODY_FIELDS)[number], unknown>>): boolean {
  return BODY_FIELDS.filter((field) => fields[field] !== undefined).length <= 1;
}

const ONE_BODY = `may have only one of ${BODY_FIELDS.join(', ')}`;

const testCase = z.strictObject({ ...setting, ...call, expect: expectation }).refine(hasOneBody, ONE_BODY);

const step = z
  .strictObject({
    ...call,
    address: setting.address,
    expect: expectation.optional(),
    repeat: z.int().positive().max(MAX_REPEAT).optional(),
    wait: duration.optional(),
    approve: z.boolean().optional(),
  })
  .refine(hasOneBody, ONE_BODY);

const sequence = z
  .strictObject({ ...setting, name: text, expect: z.literal('stopped').optional(), steps: z.array(step).min(1) })
  .refine(({ expect, steps }) => expect !== undefined || steps.every((each) => each.expect !== undefined), {
    error: 'needs "expect" on every step, or "expect: stopped" on itself',
  });

export const suiteSchema = z
  .strictObject({
    ...setting,
    policy: list(text).optional(),
    cases: z.array(testCase).optional(),
    sequences: z.array(sequence).optional(),
  })
  .refine(
    ({ cases, sequences }) => Boolean(cases?.length) || Boolean(sequences?.length),
    'there are no cases or sequences',
  );

export type Setting = z.infer<z.ZodObject<typeof setting>>;
export type StepSpec = z.infer<typeof step>;
export type Expectation = z.infer<typeof expectation>;
