import { Document, isNode, isScalar, visit } from 'yaml';
import type { FieldPath } from '../api/manifest.ts';
import { printable } from '../api/text.ts';

/** Lines to put above a list's item or, with an empty `field`, above the document. */
interface Comment {
  readonly field: FieldPath;
  readonly lines: readonly string[];
}

/** Text that every version of YAML reads as text without quotes, unless it is a `KEYWORD`. */
const PLAIN = /^[A-Za-z/](?:[\w./:@+ -]*[\w/])?$/;
const KEYWORD = /^(?:y|n|yes|no|on|off|true|false|null)$|: /i;

/** A longer list of words gets a line for each. */
const INLINE_LIST_LENGTH = 80;

/** Only quoted text holds these. kubectl takes some for line breaks, and a reviewer would not see the others. */
function escapeInvisible(character: string): string {
  if (printable(character) === character && !/\p{Noncharacter_Code_Point}/u.test(character)) return character;
  return `\\U${character.codePointAt(0)?.toString(16).padStart(8, '0')}`;
}

/** Comment lines that stay comments, whatever is in them. */
export function yamlComment(lines: readonly string[]): string {
  return lines.map((line) => `${`# ${printable(line)}`.replace(/\P{ASCII}/gu, escapeInvisible).trimEnd()}\n`).join('');
}

/** One document, starting with `---`, that kubectl and our own reader both read back as `value`. */
export function writeYaml(value: unknown, comments: readonly Comment[] = []): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value !== 'string') return;
      const text = node.value.toWellFormed();
      node.value = text;
      node.type = PLAIN.test(text) && !KEYWORD.test(text) ? 'PLAIN' : 'QUOTE_DOUBLE';
    },
    Seq(_, node) {
      node.flow = node.items.every(isScalar) && node.items.map(String).join(', ').length <= INLINE_LIST_LENGTH;
    },
  });
  for (const { field, lines } of comments) {
    const node = field.length === 0 ? document.contents : document.getIn(field, true);
    if (isNode(node) && lines.length > 0) node.commentBefore = lines.map((line) => ` ${printable(line)}`).join('\n');
  }
  const text = document.toString({ lineWidth: 0, doubleQuotedAsJSON: true, flowCollectionPadding: false });
  return `---\n${text.replace(/[^\n\x20-\x7e]/gu, escapeInvisible)}`;
}
