import { CORE_SCHEMA, loadAll, mergeTag, YAMLException } from 'js-yaml';
import { quote } from '../../api/text.ts';
import { MAX_ALIAS_EXPANSIONS, readYaml } from '../../files/yaml-reader.ts';
import { type Fields, isFields, parsePointer } from '../../policy/body/fields.ts';
import { percentDecode } from '../../policy/spelling.ts';

/** Levels of mappings and lists. Real descriptions stay under 40, and all that reads one is recursive. */
export const MAX_DESCRIPTION_DEPTH = 200;

/** Values with aliases expanded. GitHub's description has under half a million. */
export const MAX_DESCRIPTION_VALUES = 5_000_000;

export type Version = '2.0' | '3.0' | '3.1';

export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}

export function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

/** An OpenAPI or Swagger document. Nothing in it is trusted to be well formed. */
export class Description {
  readonly root: Fields;
  readonly version: Version;

  constructor(root: Fields, version: Version) {
    this.root = root;
    this.version = version;
  }

  /** What a `$ref` points at, if that is in this document. */
  at(reference: unknown): unknown {
    if (typeof reference !== 'string' || !reference.startsWith('#/')) return undefined;
    return parsePointer(percentDecode(reference.slice(1)) ?? reference.slice(1))?.reduce<unknown>(
      (parent, step) => (parent && Object.hasOwn(parent, step) ? (parent as Fields)[step] : undefined),
      this.root,
    );
  }

  /** The object that `value` stands for. If its `$ref` leads nowhere, `broken` is told and there is none. */
  follow(value: unknown, broken: (reference: string) => void): unknown {
    const seen = new Set<unknown>();
    let current = value;
    while (isFields(current) && typeof current.$ref === 'string') {
      const { $ref, ...own } = current;
      const target = this.at($ref);
      if (!isFields(target) || seen.has(target)) {
        broken($ref);
        return undefined;
      }
      seen.add(target);
      current = { ...own, ...target };
    }
    return current;
  }
}

/** Aliases share their values, so a short text can stand for an endless or enormous document. */
function checkExtent(root: unknown, file: string): void {
  let values = 0;
  const visit = (value: unknown, depth: number): void => {
    if (++values > MAX_DESCRIPTION_VALUES || depth > MAX_DESCRIPTION_DEPTH) {
      throw new Error(`${file}: an alias is inside its own anchor, or aliases expand too far`);
    }
    if (typeof value === 'object' && value) for (const item of Object.values(value)) visit(item, depth + 1);
  };
  visit(root, 0);
}

/** Not our reader of manifests, which keeps every position and takes five times as long over GitHub's 12 MB. */
function parse(text: string, file: string): unknown {
  const schema = CORE_SCHEMA.withTags(mergeTag);
  let documents;
  try {
    documents = loadAll(text, { schema, maxDepth: MAX_DESCRIPTION_DEPTH, maxAliases: MAX_ALIAS_EXPANSIONS });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // It has plainer words for the usual mistakes.
    readYaml(text, file);
    throw new Error(`${file}:${(error.mark?.line ?? 0) + 1}: this is not valid YAML or JSON: ${error.reason}`);
  }
  const [root, ...others] = documents.filter((document) => document !== null && document !== undefined);
  if (others.length > 0) throw new Error(`${file}: there are ${others.length + 1} documents; import one at a time`);
  checkExtent(root, file);
  return root;
}

export function readDescription(text: string, file: string): Description {
  const root = fieldsOf(parse(text, file));
  const declared = root.openapi ?? root.swagger;
  if (typeof declared !== 'string' && typeof declared !== 'number') {
    throw new Error(`${file}: this is not an API description: it has no "openapi" or "swagger" field`);
  }
  // Unquoted, 2.0 and 3.0 are read as whole numbers.
  const version = /^(?:2\.0|3\.[01])(?=\.|$)/.exec(String(declared).replace(/^\d$/, '$&.0'))?.[0];
  if (!version) throw new Error(`${file}: the version ${quote(String(declared))} is not 2.0, 3.0 or 3.1`);
  return new Description(root, version as Version);
}
