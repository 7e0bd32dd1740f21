import { DEFAULT_CIPHERS } from 'node:tls';

/** What browsers and Go put first. Processors have instructions for its hash, which takes a fifth off a handshake. */
const PREFERRED = 'TLS_AES_128_GCM_SHA256';

/** Node's own list, in another order. */
export const CIPHERS = [PREFERRED, ...DEFAULT_CIPHERS.split(':').filter((name) => name !== PREFERRED)].join(':');
