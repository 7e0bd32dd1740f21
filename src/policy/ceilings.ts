import type { Ceilings } from './model.ts';
import { coversNetwork, type Network } from './network.ts';
import { coversHost, coversOrigin, type OriginPattern } from './origin.ts';

export function isTenant(ceilings: Ceilings, namespace: string): boolean {
  return ceilings.namespace !== undefined && ceilings.namespace !== namespace;
}

/** A denied host is denied on every scheme and port. */
export function isDeniedOrigin({ denyOrigins }: Ceilings, origin: OriginPattern): boolean {
  return denyOrigins !== undefined && denyOrigins.some((denied) => coversHost(denied, origin));
}

/** Why objects in `namespace` may not reach `origin`, if they may not. */
export function originOverCeiling(ceilings: Ceilings, namespace: string, origin: OriginPattern): string | undefined {
  if (isDeniedOrigin(ceilings, origin)) return "is denied by the gateway's operator (--deny-origins)";
  const { tenantOrigins } = ceilings;
  if (!isTenant(ceilings, namespace) || !tenantOrigins) return undefined;
  const within = tenantOrigins.some((ceiling) => coversOrigin(ceiling, origin));
  return within ? undefined : "is outside what the gateway's operator lets tenants reach (--tenant-origins)";
}

export function networkOverCeiling(ceilings: Ceilings, namespace: string, network: Network): string | undefined {
  const { tenantNetworks } = ceilings;
  if (!isTenant(ceilings, namespace) || !tenantNetworks) return undefined;
  const within = tenantNetworks.some((ceiling) => coversNetwork(ceiling, network));
  return within ? undefined : "is outside what the gateway's operator lets tenants open (--tenant-networks)";
}
