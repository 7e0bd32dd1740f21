import { quoteAll } from '../../api/text.ts';
import type { Annotated, Context } from '../context.ts';
import { governedOf } from '../governed.ts';
import { otherEgressPolicies } from '../network-policy.ts';
import type { Webhook } from './review.ts';

/** Refuses annotations that cannot be read, and warns of what labelling a namespace does not undo. */
export function namespaceWebhook({ cluster, home }: Context): Webhook<Annotated> {
  return async ({ object, oldObject }) => {
    const after = governedOf(object, home);
    const before = oldObject ? governedOf(oldObject, home) : undefined;
    // An old mistake must not block other edits, such as the removal of a finalizer.
    const problems = after?.openings.problems.filter((problem) => !before?.openings.problems.includes(problem)) ?? [];
    if (problems.length > 0) return { refusal: problems.join('; ') };
    if (after?.mode !== 'enforce' || before?.mode === 'enforce') return {};
    const others = await otherEgressPolicies(cluster, object.metadata.name);
    if (others.length === 0) return {};
    return {
      warnings: [`NetworkPolicy ${quoteAll(others)} allows egress here, so new pods are refused until it is deleted`],
    };
  };
}
