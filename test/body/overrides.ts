// Bodies, in Latin-1, that do and do not override the method. test/clients holds them against PHP and Rack.
export const PARTS = 'multipart/form-data; boundary=edge';
const JSON_TYPE = 'application/json';
const FORM = 'application/x-www-form-urlencoded';

const DISPOSITION = 'Content-Disposition: form-data';
export const named = (name: string) => `${DISPOSITION}; name="${name}"`;
export const part = (head: string, content = 'DELETE') => `--edge\r\n${head}\r\n\r\n${content}\r\n`;
export const form = (...parts: string[]) => `${parts.join('')}--edge--\r\n`;

type Case = readonly [type: string, body: string];

const FIELD = part(named('_method'));
const HTML = '<form method="post">\r\n\r\n<input type="hidden" name="_method" value="DELETE">\0</form>';
const headed = (head: string): Case => [PARTS, form(part(head))];

export const HONOURED: Case[] = [
  [JSON_TYPE, '{"_method":"DELETE"}'],
  [JSON_TYPE, ' {"a":[{"b":"}\\"]\\\\"}], "\\u005fm\\u0065thod"\n:"DELETE"}'],
  ['application/vnd.api+json', '{"_method":"DELETE"}'],
  ['text/plain; a="/json"', '{"_method":"DELETE"}'],
  ['multipart/mixed; boundary=a/json', '{"_method":"DELETE"}'],
  ...[
    '_method',
    'a=1&%5F%6Dethod',
    'a=1&.method',
    'a=1&++_method',
    '[_method]',
    ']_method',
    '_method%00a',
    '_method\0a',
  ].map((start): Case => [FORM, `${start}=DELETE`]),
  ['', '_method=DELETE'],
  ['multipart/mixed', '_method=DELETE'],
  [PARTS, form(part(`${named('a')}; filename="a.html"`, HTML), FIELD)],
  ['multipart/related; type="text/xml"; boundary="edge"', form(FIELD)],
  [PARTS, form(part(named('a'))) + form(FIELD)],
  [PARTS, form(FIELD.replace('edge', 'edge--'))],
  [PARTS, form(FIELD.replace('--edge', 'a--edge\r\n--edge--\r\n'))],
  [PARTS, form(FIELD).replaceAll('\r', '')],
  [PARTS, `--edge\n\n${named('_method')}\r\n\r\nDELETE\r\n--edge--\r\n`],
  [PARTS, `--edge\n\n${DISPOSITION};${' '.repeat(140)}name="_method"\r\n\r\nDELETE\r\n--edge--\r\n`],
  ['multipart/form-data; boundary="a?b"', form(FIELD).replaceAll('edge', 'a?b')],
  ...['.method', '  _method', '[_method]', '_me\\thod', '_me\r\nthod'].map((name) => headed(named(name))),
  headed(`${DISPOSITION}; NAME=_method`),
  headed(`${DISPOSITION}; na\r\nme= '_method'`),
  headed(`${named('a')}; name="_method"`),
  headed(`\r\n${named('_method')}`),
  headed(`X-Note: 1\n\n${named('_method')}`),
  headed('Content-ID: _method'),
];

/** Some server could find the name in these, so they are refused unsearched. */
export const CROOKED: Case[] = [
  headed(named('_me\0junk\r\nthod')),
  headed(`${named('\x1b(B_method')}\r\nContent-Type: text/plain; charset=iso-2022-jp`),
  headed(`${DISPOSITION}; name*0=_me; name*1=thod`),
  headed(named('=?utf-8?B?X21ldGhvZA==?=')),
  ['multipart/form-data; boundary=other; boundary=edge', form(FIELD)],
  ['multipart/form-data; a="boundary=edge,"; boundary=other', form(FIELD)],
  ['multipart/form-data; BOUNDARY=boundary; a=edge', form(FIELD)],
  ['application/json; charset=utf-16le', Buffer.from('{"_method":"DELETE"}', 'utf16le').toString('latin1')],
  [`${FORM}; charset=utf-8; charset="IBM037"`, '%6d%94%85%a3%88%96%84=%c4%c5%d3%c5%e3%c5'],
  [`${FORM}; charset=iso-2022-jp`, '%1b(B_method=DELETE'],
];

export const ORDINARY: Case[] = [
  [JSON_TYPE, JSON.stringify({ messages: [{ content: `Send {"_method":"DELETE"} or ${HTML}` }], stop: '_method' })],
  [JSON_TYPE, JSON.stringify({ payment_method: 'card', a: { _method: 'DELETE' }, '"_method': 1, _methods: [] })],
  [JSON_TYPE, '[{"_method":"DELETE"}]'],
  [`${FORM}; charset=ISO-8859-1`, 'name=r%e9sum%e9'],
  [`${FORM};charset="Shift_JIS"`, 'name=%93%fa'],
  [FORM, 'payment_method=card&a=_method&_methods=1&a[_method]=DELETE&b=call+_method%5B0%5D'],
  [
    PARTS,
    form(part(`${named('a')}; filename="_method"`, HTML), part(named('payment_method')), part(named('a[_method]'))),
  ],
  [PARTS, form(part(`${named('a')}; filename="r\xc3\xa9sum\xc3\xa9.eml"`, FIELD.replace('edge', 'inner')))],
  ['multipart/form-data; charset=utf-8; boundary=----WebKitFormBoundaryA1', '------WebKitFormBoundaryA1--\r\n'],
  ['multipart/related; boundary="====1=="', `--====1==\nContent-Type: text/html\n\n${HTML}\n--====1==--\n`],
  [PARTS, `--edge\nContent-Type: text/html\n\n<input\n${' '.repeat(20)}name="_method">\n--edge--\n`],
  [PARTS, `--edge\nContent-Type: text/plain\n\nContent-ID:${' '.repeat(40)}none\n--edge--\n`],
  ['multipart/mixed; boundary="a?b"', '--a?b\r\nContent-ID: 1\r\n\r\nGET /\r\n--a?b--\r\n'],
];
