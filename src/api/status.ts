import { z } from 'zod';
import { timestamp } from './fields.ts';

const condition = z.object({
  type: z.string().max(316).describe('Accepted: the object is valid. ResolvedRefs: what it names exists and fits.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('True is healthy.'),
  reason: z.string().max(1024).describe('One word for programs.'),
  message: z.string().max(32_768).describe('What is wrong, for people.'),
  observedGeneration: z.int().nonnegative().optional().describe('The metadata.generation that was judged.'),
  lastTransitionTime: timestamp.describe('When the status last changed.'),
});

/** The status of a permission or credential, as in Gateway API. */
export const resourceStatus = z.object({
  conditions: z.array(condition).max(8).optional().describe('Written by the controller. Gateways do not read them.'),
});

export type Condition = z.infer<typeof condition>;
export type ResourceStatus = z.infer<typeof resourceStatus>;
