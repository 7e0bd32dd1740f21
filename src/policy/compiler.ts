import { objectKey } from '../api/group.ts';
import type { Manifest } from '../api/manifest.ts';
import { errorMessage } from '../api/text.ts';
import { compileCredential } from './compile-credential.ts';
import { compilePermission } from './compile-permission.ts';
import { type Ceilings, type Credential, Invalid, type Permission } from './model.ts';
import { type CompiledObject, Snapshot } from './snapshot.ts';
import { fingerprintOf } from './spec.ts';
import { type Suspension, suspensionOf } from './suspension.ts';

interface Entry extends CompiledObject {
  /** What the last valid version guarded. */
  readonly guarded: Suspension | undefined;
}

function slot(kind: string, key: string): string {
  return `${kind} ${key}`;
}

/** Keeps compiled objects between changes, so that an edit costs what that one object costs. */
export class Compiler {
  readonly #ceilings: Ceilings;
  readonly #entries = new Map<string, Entry>();
  #snapshot: Snapshot | undefined;

  constructor(ceilings: Ceilings) {
    this.#ceilings = ceilings;
  }

  /** Objects of other kinds are ignored. */
  put(manifest: Manifest): void {
    const { kind, metadata } = manifest;
    if (kind !== 'EgressPermission' && kind !== 'EgressCredential') return;
    const key = objectKey(metadata.namespace, metadata.name);
    const source = fingerprintOf(kind, key, manifest.apiVersion, manifest.spec);
    const previous = this.#entries.get(slot(kind, key));
    if (previous?.source === source) return;
    const result = this.#compile(manifest);
    const guards = kind === 'EgressPermission' ? suspensionOf(manifest) : undefined;
    const invalid = result instanceof Invalid;
    const guarded = invalid ? previous?.guarded : guards;
    const suspensions = invalid ? [guards, guarded].filter((suspension) => suspension !== undefined) : [];
    this.#entries.set(slot(kind, key), { kind, key, source, result, guarded, suspensions });
    this.#snapshot = undefined;
  }

  /** A fault that one object brings out must not keep the others from being compiled. */
  #compile(manifest: Manifest): Permission | Credential | Invalid {
    try {
      return manifest.kind === 'EgressPermission'
        ? compilePermission(manifest, this.#ceilings)
        : compileCredential(manifest);
    } catch (error) {
      return new Invalid([{ field: ['spec'], message: `could not be compiled: ${errorMessage(error)}` }]);
    }
  }

  remove(kind: string, key: string): void {
    if (this.#entries.delete(slot(kind, key))) this.#snapshot = undefined;
  }

  /** Takes every object there is, of both kinds. */
  replace(manifests: Iterable<Manifest>): void {
    const gone = new Map(this.#entries);
    for (const manifest of manifests) {
      this.put(manifest);
      gone.delete(slot(manifest.kind, objectKey(manifest.metadata.namespace, manifest.metadata.name)));
    }
    for (const { kind, key } of gone.values()) this.remove(kind, key);
  }

  /** The same object until something changes. */
  snapshot(): Snapshot {
    return (this.#snapshot ??= new Snapshot([...this.#entries.values()], this.#ceilings));
  }
}

export function compile(manifests: Iterable<Manifest>, ceilings: Ceilings = {}): Snapshot {
  const compiler = new Compiler(ceilings);
  compiler.replace(manifests);
  return compiler.snapshot();
}
