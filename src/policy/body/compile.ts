import type { RuleSpec } from '../../api/permission.ts';
import { Refusal } from '../../api/refusal.ts';
import { type Report, within } from '../spec.ts';
import { RuleExpressions } from './cel/rule-expressions.ts';
import { type Content, contentReader, unread } from './content.ts';
import { compilePointers, gatherEvidence } from './evidence.ts';
import { checkGit, GIT_FETCH_TYPE, GIT_PUSH_TYPE, gitOperations, type GitSpec, judgePush, pushOf } from './git.ts';
import { compileGraphql, graphqlOperations } from './graphql.ts';
import type { Inspection, Subject } from './inspection.ts';
import { compileMcp, mcpOperations } from './mcp.ts';
import { compileMultipart, MULTIPART_TYPE } from './multipart.ts';
import { recordable } from './operations.ts';
import { compileSchema } from './schema/schema.ts';

const nothing = (): undefined => undefined;

/** Most rules inspect nothing, and share this. */
const UNINSPECTED: Inspection = {
  reads: 'nothing',
  judge: nothing,
  operations: nothing,
  evidence: nothing,
  asksApproval: () => false,
  summary: nothing,
  cost: () => 1,
};

export function impliedContentTypes(body: RuleSpec['body']): string[] {
  if (body?.git) return [GIT_PUSH_TYPE, GIT_FETCH_TYPE];
  if (body?.multipart) return [MULTIPART_TYPE];
  return body?.graphql || body?.mcp || body?.schema ? ['application/json'] : [];
}

function headInspection({ approval }: RuleSpec, expressions: RuleExpressions): Inspection {
  return {
    ...UNINSPECTED,
    judge: (subject) => expressions.judge(subject, undefined),
    asksApproval: (subject) => approval !== undefined && expressions.when(subject, undefined),
    summary: (subject) => expressions.summary(subject, undefined),
    cost: (subject) => expressions.cost(subject, undefined),
  };
}

function gitInspection(spec: GitSpec, head: Inspection): Inspection {
  return {
    ...head,
    reads: 'git-commands',
    judge(subject) {
      const push = pushOf(subject.action, subject.body);
      return push instanceof Refusal ? push : ((push && judgePush(spec, push)) ?? head.judge(subject));
    },
    operations: ({ action, body }) => recordable(pushOf(action, body), gitOperations),
  };
}

function multipartInspection(fields: readonly string[], head: Inspection): Inspection {
  const judge = compileMultipart(fields);
  return {
    ...head,
    reads: 'whole',
    judge: (subject) => (subject.body ? judge(subject.body) : unread(subject)) ?? head.judge(subject),
  };
}

function wholeInspection(rule: RuleSpec, expressions: RuleExpressions, report: Report): Inspection {
  const { body, evidence = [], approval } = rule;
  const schema = body?.schema && compileSchema(body.schema, within(report, 'body', 'schema'));
  const graphql = body?.graphql && compileGraphql(body.graphql);
  const mcp = body?.mcp && compileMcp(body.mcp);
  const pointers = compilePointers(evidence, within(report, 'evidence'));
  const shown = [...pointers.values()].flatMap((steps) => steps.slice(0, 1));
  const read = contentReader(rule, [...(schema?.names ?? []), ...shown]);
  const readable = <T>(subject: Subject, use: (content: Content) => T): T | undefined => {
    const content = read(subject);
    return content instanceof Refusal ? undefined : use(content);
  };
  return {
    reads: 'whole',
    judge(subject) {
      const content = read(subject);
      if (content instanceof Refusal) return content;
      return (
        graphql?.(content.graphql ?? []) ??
        mcp?.(content.mcp ?? [], subject.action) ??
        schema?.judge(content.document) ??
        expressions.judge(subject, content)
      );
    },
    operations(subject) {
      if (graphql) return readable(subject, (content) => recordable(content.graphql, graphqlOperations));
      return mcp && readable(subject, (content) => recordable(content.mcp, mcpOperations));
    },
    evidence: (subject) =>
      pointers.size > 0 ? readable(subject, ({ document }) => gatherEvidence(pointers, document)) : undefined,
    asksApproval: (subject) => approval !== undefined && expressions.when(subject, read(subject)),
    summary: (subject) => expressions.summary(subject, read(subject)),
    cost: (subject) => expressions.cost(subject, read(subject)),
  };
}

/** `report` takes fields relative to the rule. */
export function compileInspection(rule: RuleSpec, report: Report): Inspection {
  const { body, conditions, approval, rateLimit, evidence } = rule;
  const structured = body?.schema ?? body?.graphql ?? body?.mcp;
  if (!(structured ?? body?.git ?? body?.multipart ?? conditions ?? approval ?? rateLimit?.cost ?? evidence))
    return UNINSPECTED;
  const expressions = new RuleExpressions(rule, report);
  const whole = structured !== undefined || expressions.readsBody || Boolean(evidence?.length);
  if (body?.graphql && body.mcp) report(['body', 'mcp'], 'cannot be combined with graphql: write two rules');
  if (rule.websocket && (structured ?? body?.multipart))
    report(['websocket'], 'would let messages pass that body does not judge');
  // The server may take the query's value, which no condition or card would have seen.
  if (rule.query?.alsoInBody && (body?.graphql || body?.mcp || expressions.readsBody || evidence?.length))
    report(['query', 'alsoInBody'], 'cannot be combined with anything but body.schema that reads the body');
  if (body?.multipart) {
    if (whole || body.git) report(['body', 'multipart'], 'cannot be combined with anything else that reads the body');
    return multipartInspection(body.multipart.fields, headInspection(rule, expressions));
  }
  if (body?.git) {
    checkGit(body.git, within(report, 'body', 'git'));
    if (whole) report(['body', 'git'], 'cannot be combined with anything that reads the body as JSON or a form');
    return gitInspection(body.git, headInspection(rule, expressions));
  }
  return whole ? wholeInspection(rule, expressions, report) : headInspection(rule, expressions);
}
