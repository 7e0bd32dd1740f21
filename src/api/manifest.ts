/** A resource as it arrives from a file or the API server: only its identity is trusted to be well formed. */
export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace: string;
    readonly labels?: Readonly<Record<string, string>>;
  };
  readonly spec?: unknown;
}

export type FieldPath = readonly (string | number)[];

/** One reason why an object is invalid. `field` starts at the object's root: `['spec', 'rules', 0, 'paths', 1]`. */
export interface Problem {
  readonly field: FieldPath;
  readonly message: string;
}

export function describeProblem({ field, message }: Problem): string {
  const path = field.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`)).join('');
  return path === '' ? message : `${path.slice(1)}: ${message}`;
}
