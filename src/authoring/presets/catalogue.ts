import { readdirSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { readYaml } from '../../files/yaml-reader.ts';

const FOLDER = new URL('../../../presets/', import.meta.url);

const parameter = z.strictObject({
  description: z.string(),
  /** What its value is called in the help. */
  value: z.string(),
  /** What a value must look like, in words. */
  expected: z.string(),
  /** A URL gives `origin`, `path` and `parent`. Its `pattern` is for the path. */
  url: z.boolean().optional(),
  /** Of the whole value. Each named group becomes a part of it: `${repo.owner}`. */
  pattern: z.string(),
  required: z.boolean().optional(),
  repeatable: z.boolean().optional(),
  /** It may name the parameters before it. */
  default: z.string().optional(),
});

const template = z.record(z.string(), z.unknown());

const presetFile = z.strictObject({
  summary: z.string(),
  /** What the objects' names start with. */
  name: z.string(),
  parameters: z.record(z.string(), parameter),
  /** The Secret's name where `--secret` is not given. Without either, requests carry no credential. */
  secret: z.string().optional(),
  credential: template,
  /** How a client names the credential. */
  usage: z.string(),
  notes: z.array(z.string()),
  /** By the end of their names. */
  permissions: z.record(z.string(), template),
  /** A place for YAML anchors. */
  shared: z.unknown().optional(),
});

export type PresetParameter = z.infer<typeof parameter>;
export type Preset = z.infer<typeof presetFile>;

/** The presets that ship in presets/, by name. */
export function loadPresets(): Map<string, Preset> {
  const files = readdirSync(FOLDER).filter((file) => file.endsWith('.yaml'));
  return new Map(
    files.sort().map((file) => {
      const [document] = readYaml(readFileSync(new URL(file, FOLDER), 'utf8'), file);
      return [file.slice(0, -'.yaml'.length), presetFile.parse(document?.value)];
    }),
  );
}
