import type { Log } from '../../api/log.ts';
import type { Cluster } from '../../kube/cluster.ts';
import type { Operator } from '../../operator/server.ts';
import type { AuthoritySource } from '../../pki/authority.ts';
import type { PolicySource } from '../../policy/source.ts';

/** What the parts of `serve` are opened with. */
export interface ServeContext {
  readonly stateDir: string;
  readonly log: Log;
  readonly source: PolicySource;
  /** Both are undefined with files. `namespace` is the gateway's own. */
  readonly cluster: Cluster | undefined;
  readonly namespace: string | undefined;
  readonly operator: Operator;
  readonly authority: AuthoritySource;
}
