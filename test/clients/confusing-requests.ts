// Known ways to make two HTTP servers disagree on where a request ends, or on where its path leads.
export const PATH_PIECES =
  '/ . .. %2e %2E%2e %2f %5c \\ %25 2e 2f ; %3b %3f %23 %20 %09 %2509 %250a + a b - %C3%A9'.split(' ');

const CLIMBS = [
  '../',
  './../',
  '/../../',
  '%2e%2e/',
  '.%2E/',
  '..%2f',
  '%2e%2e%2f',
  'a/../../',
  'a%2f..%2f..%2f',
  '..;/',
  '..;a=b/',
  '..%3b/',
  '..\\',
  '..%5c',
  '%252e%252e/',
  '..%252f',
  '.%09./',
  '.%2509./',
  '.%250a./',
  '..%00/',
  '..%20/',
  '%c0%ae%c0%ae/',
  '%ef%bc%8e%ef%bc%8e/',
  '%u002e%u002e/',
  '#/../../',
  '%23/../../',
  '%3f/../../',
];

export const PATHS = [
  ...CLIMBS.map((climb) => `/public/${climb}private`),
  '/public../private',
  '//public/private',
  '/private?/../public/a',
  '/private#/../public/a',
  '/private;/../public/a',
  '/private%2f..%2fpublic/a',
  '/public/a%20HTTP/1.1%0d%0a%0d%0aGET%20/private',
  '/public/a%0aGET%20/private',
  '/PUBLIC/a',
];

const chunked = (text: string, extension = '') => `${text.length.toString(16)}${extension}\r\n${text}\r\n0\r\n\r\n`;

/** Each is complete however it is read, so that a request after it gets an answer or the connection closes. */
export function framings(host: string): string[] {
  const hidden = `GET /private HTTP/1.1\r\nHost: ${host}\r\n\r\n`;
  const length = `Content-Length: ${hidden.length}`;
  const head = (line: string, ...headers: string[]) => [line, `Host: ${host}`, ...headers, '', ''].join('\r\n');
  const store = (name: string, ...headers: string[]) =>
    head(`PUT /public/files/${name} HTTP/1.1`, 'Content-Type: text/plain', ...headers);
  const pay = (...headers: string[]) => head('POST /public/pay HTTP/1.1', 'Content-Type: application/json', ...headers);
  const get = (...headers: string[]) => head('GET /public/a HTTP/1.1', ...headers);
  const CHUNKED = 'Transfer-Encoding: chunked';
  const codings = [
    'Transfer-Encoding : chunked',
    'Transfer-Encoding:\tchunked',
    'Transfer-Encoding:\r\n chunked',
    'Transfer-Encoding: \vchunked',
    'Transfer-Encoding: xchunked',
    'Transfer-Encoding: chunked, identity',
    'Transfer-Encoding: identity, chunked',
    'Transfer-Encoding: identity',
    'Transfer-Encoding:',
    'Transfer_Encoding: chunked',
    `X: y\n${CHUNKED}`,
    `X: y\r${CHUNKED}`,
    `${CHUNKED}\r\n${CHUNKED}`,
    CHUNKED,
  ];
  const lengths = [
    'Content-Length: +0',
    'Content-Length: 0x0',
    'Content-Length: 0, 0',
    'Content-Length : 0',
    'Content_Length: 0',
  ];
  const handshake = [
    'Connection: Upgrade',
    'Sec-WebSocket-Version: 13',
    `Sec-WebSocket-Key: ${btoa('0123456789abcdef')}`,
  ];
  return [
    // A request inside a body stays a body.
    store('honest', length) + hidden,
    store('honest', CHUNKED) + chunked(hidden),
    store('honest', length, 'Connection: content-length, content-type') + hidden,
    head('GET /public/files/a HTTP/1.1', 'Content-Type: text/plain', length) + hidden,
    head('GET /public/files/a HTTP/1.1', 'Content-Type: text/plain', CHUNKED) + chunked(hidden),
    store('a', length, 'Expect: 100-continue') + hidden,
    get(length) + hidden,
    get() + hidden,
    ...codings.flatMap((coding) => [
      `${store('a', `Content-Length: ${5 + hidden.length}`, coding)}0\r\n\r\n${hidden}`,
      store('a', coding, 'Content-Length: 4') + chunked(hidden),
      store('a', coding) + chunked(hidden),
    ]),
    ...lengths.flatMap((other) => [store('a', other, length) + hidden, store('a', other) + hidden]),
    store('a', 'Content-Length: 0', length) + hidden,
    store('a', CHUNKED) + chunked(hidden, ';a="\n"'),
    store('a', CHUNKED) + chunked(hidden, ';\nx'),
    `${store('a', CHUNKED)}1\r\nxyz0\r\n\r\n${hidden}`,
    `${store('a', CHUNKED)}10000000000000000\r\n\r\n${hidden}`,
    `${store('a', CHUNKED)}1\r\nx\r\n0\r\n${length}\r\n\r\n${hidden}`,
    `${store('a', CHUNKED)}1\r\nx\r\n0\r\n${hidden}`,
    store('a', CHUNKED, 'Connection: keep-alive').replace('HTTP/1.1', 'HTTP/1.0') + chunked(hidden),
    // The application answers these without switching protocols.
    get('Upgrade: websocket', ...handshake) + hidden,
    get('Upgrade: websocket', ...handshake, length) + hidden,
    get('Upgrade: h2c', 'Connection: Upgrade, HTTP2-Settings', 'HTTP2-Settings: AAMAAABk') + hidden,
    get('Host: other.test'),
    head('GET http://other.test/private HTTP/1.1'),
    head('GET /public/a /private HTTP/1.1'),
    head('GET\t/private HTTP/1.1'),
    `${pay('Content-Length: 12')}{"amount":1}{"amount":999}`,
    `${pay(CHUNKED)}b\r\n{"amount":1\r\n${chunked('999}')}`,
    `${pay(CHUNKED)}c\r\n{"amount":1}\r\n${chunked('{"amount":999}')}`,
    pay(CHUNKED) + chunked('{"amount":1,"amount":999}'),
  ];
}
