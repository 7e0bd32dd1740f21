// The test cluster's addresses and names. They exist only inside its own network namespaces, which have no way out.
export const NODE_NAME = 'node1';
export const NODE_ADDRESS = '10.200.0.1';
/** Small, so that new pods soon take over the addresses of old ones. */
export const POD_NETWORK = '10.244.0.0/26';
export const SERVICE_NETWORK = '10.96.0.0/24';
export const API_SERVICE_ADDRESS = '10.96.0.1';
export const DNS_SERVICE_ADDRESS = '10.96.0.10';

/** The link to the stand-in for the internet. The gateway must take it for public, so no documentation range will do. */
export const OUTSIDE = { router: '11.0.0.1', address: '11.0.0.2', prefix: 30 };
/** The first is the one that the README calls. */
export const OUTSIDE_HOSTS = ['httpbin.org', 'api.example.test', 'other.example.test'];

export const PRODUCT_REPOSITORY = 'localhost/egress-warden';
export const AGENT_IMAGE = 'localhost/agent:test';
export const PAUSE_IMAGE = 'localhost/pause:test';
export const DNS_IMAGE = 'localhost/coredns:test';
