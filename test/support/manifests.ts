import { API_VERSION, CREDENTIAL_LABEL } from '../../src/api/group.ts';

/** A Secret that has opted in. */
export function secret(name: string, stringData: Record<string, string>, namespace = 'default') {
  const metadata = { name, namespace, labels: { [CREDENTIAL_LABEL]: 'true' } };
  return { apiVersion: 'v1', kind: 'Secret', metadata, stringData };
}

export function credential(name: string, spec: object, namespace = 'default') {
  return { apiVersion: API_VERSION, kind: 'EgressCredential', metadata: { name, namespace }, spec };
}

/** A Secret and a bearer credential, both called `name`. */
export function bearer(name: string, token: string, origins: string[], namespace = 'default') {
  return [
    secret(name, { token }, namespace),
    credential(name, { origins, bearer: { token: { name, key: 'token' } } }, namespace),
  ];
}

/** A permission. Unless `spec` says otherwise it is for the service account `default`, and opens loopback. */
export function permission(name: string, spec: object, namespace = 'default') {
  return {
    apiVersion: API_VERSION,
    kind: 'EgressPermission',
    metadata: { name, namespace },
    spec: { subjects: [{ serviceAccount: 'default' }], networks: ['127.0.0.0/8'], ...spec },
  };
}
