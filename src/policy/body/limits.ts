/** A rule's `body.maxBytes` where it is inspected and says nothing: room for a model call with a full context. */
export const DEFAULT_INSPECTED_BYTES = 1024 * 1024;

/** Levels of JSON, form brackets or GraphQL. .NET stops at 64 too, and real requests stay under 30. */
export const MAX_NESTING = 64;

/** Objects, arrays and keys in one JSON body. Each takes far more memory parsed than sent, whatever `maxBytes` is. */
export const MAX_JSON_NODES = 250_000;

/** The commands that open a push: about 9,000 refs. */
export const MAX_GIT_COMMAND_BYTES = 1024 * 1024;

/** As many as the fields of any other form. */
export const MAX_MULTIPART_PARTS = 1000;

/** The headers of one part, which hold a name, a file name and a type. */
export const MAX_PART_HEAD_BYTES = 8 * 1024;

/** RFC 2046 allows 70. A search for it is slower for a long one. */
export const MAX_BOUNDARY_LENGTH = 128;

/** What a compressed POST may decode to while it is searched for a method override. None of it is kept. */
export const MAX_SEARCHED_BYTES = 256 * 1024 * 1024;

/** Searched at a time, which takes a few milliseconds for the worst of bodies. */
export const SEARCH_SLICE_BYTES = 64 * 1024;

/** Over all documents of one request. Apollo's router allows 15,000. */
export const MAX_GRAPHQL_TOKENS = 50_000;

/** A schema as JSON. Its validator is generated on first use, which must not hold other calls up for long. */
export const MAX_SCHEMA_BYTES = 128 * 1024;

/** Steps to check one body against one schema: several for each value of a full-size body. */
export const MAX_SCHEMA_STEPS = 2_000_000;

/** Steps for one rule's conditions together, or for one other expression: a loop over some 20,000 items. */
export const MAX_CEL_STEPS = 500_000;

/** Loops within loops in one expression: messages, their parts, and a list to hold each against. */
export const MAX_CEL_LOOP_NESTING = 3;

/** Instructions in a compiled regular expression, which bound its work for each character. `.{1,1000}` takes 2,000. */
export const MAX_PATTERN_SIZE = 5000;

/** Characters times instructions that take up a whole budget of steps: a short pattern over a full-size body. */
export const MAX_PATTERN_WORK = 32 * 1024 * 1024;

/** One value of `evidence` as JSON. More cannot be read on a card, and would let an agent fill the audit log. */
export const MAX_EVIDENCE_LENGTH = 4096;

/** One `{{ }}` of a summary, so that the agent's text cannot push the author's out of sight. */
export const MAX_SUMMARY_VALUE_LENGTH = 200;

/** Distinct operations in one record, and the length of each. An agent chooses them, and they reach every log. */
export const MAX_RECORDED_OPERATIONS = 32;
export const MAX_OPERATION_LENGTH = 200;

/** Operations within operations in one expression, which are evaluated by recursion. */
export const MAX_CEL_NESTING = 128;

/** Subschemas within subschemas, and references that lead to references. */
export const MAX_SCHEMA_NESTING = 64;

/** Properties and branches of the subschemas on one path. ajv nests their code, and can overflow the stack at 1,000. */
export const MAX_SCHEMA_SPAN = 500;

/** A text that CEL searches for. Finding it takes up to its length times the other's. */
export const MAX_NEEDLE_LENGTH = 1024;

/** The separator of `join`, which is written once for each item. */
export const MAX_SEPARATOR_LENGTH = 16;
