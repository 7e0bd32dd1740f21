// Our own parsers against other readings of the same text.
import assert from 'node:assert/strict';
import { parse as parseQueryString } from 'node:querystring';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { parseDestination } from '../../src/policy/address.ts';
import { MAX_ROUTE_LENGTH, maskPath } from '../../src/policy/mask-path.ts';
import { parseOrigin } from '../../src/policy/origin.ts';
import { credential } from '../support/manifests.ts';
import { grant, ORIGIN, policyOf, RUNS } from './judging.ts';

/** Mostly these pieces, and now and then any character. */
const textOf = (pieces: string, maxLength = 8) => {
  const any = fc.string({ unit: 'binary', minLength: 1, maxLength: 1 });
  const piece = fc.oneof({ arbitrary: fc.constantFrom(...pieces.split(' ')), weight: 20 }, any);
  return fc.array(piece, { maxLength, size: 'max' }).map((list) => list.join(''));
};

test('an authority that is taken means the same host and port to a URL parser, and its own spelling is stable', async () => {
  const authority = textOf(
    'a A test . . : :443 :80 :0 0x 7f 1 127.0.0.1 [ ] [::1] ::ffff: @ \\ %61 ß 。 ． １ xn-- - _',
    5,
  );
  const property = fc.property(fc.constantFrom('http', 'https'), authority, (scheme, text) => {
    const origin = parseOrigin(scheme, text);
    if (!origin) return;
    assert.deepEqual(parseOrigin(scheme, origin.authority), origin);
    const url = URL.parse(`${scheme}://${text}/`);
    if (url) assert.equal(url.origin.replace(/\.(?=:\d+$|$)/, ''), origin.text);
  });
  await fc.assert(property, RUNS);
});

test('an IPv4 address is judged alike in each IPv6 form that carries it', async () => {
  const property = fc.property(fc.ipV4(), (v4) => {
    const hex = Buffer.from(v4.split('.').map(Number)).toString('hex').replace(/^.{4}/, '$&:');
    for (const form of [`::ffff:${v4}`, `0:0:0:0:0:FFFF:${hex}`, `64:ff9b::${hex}`, `2002:${hex}::1`]) {
      const { text, judged, reach } = parseDestination(form);
      assert.deepEqual([text, judged.toString(), reach], [form, v4, parseDestination(v4).reach]);
    }
  });
  await fc.assert(property, RUNS);
});

test('a parameter stays one segment for a server that decodes twice or cuts at ";"', async () => {
  const { judge } = policyOf([grant('p', { paths: ['/a/{name}/z'] })]);
  const property = fc.property(textOf('/ . %2e %2f %2F %25 2f 5c 3b %5c ; a %20 %EF%BC%8F %u002f', 5), (name) => {
    const { match, action } = judge(`/a/${name}/z`);
    if (!match) return;
    assert.equal(match.params.name, decodeURIComponent(name));
    const twice = unescape(decodeURIComponent(action.path)).normalize('NFKC');
    assert.match(twice, /^\/a\/(?!\.\.?\/)[^/\\;]+\/z$/);
  });
  await fc.assert(property, RUNS);
});

test('a query that passes has the parameters that other parsers find, each once and none denied', async () => {
  const { judge } = policyOf([grant('p', { query: { deny: ['admin'] } })]);
  const query = textOf('& & = = ; admin Admin %61dmin a b + %20 %26 %3D %3b [ ] [] %5B %00 . %25 %C3%A9');
  const property = fc.property(query, (text) => {
    const { action } = judge(`/?${text}`);
    if (!action) return;
    assert.deepEqual(
      action.query.map(({ name, value }) => [name, value]),
      [...new URLSearchParams(`&${text}`)],
    );
    assert.ok(Object.values(parseQueryString(text)).every((value) => typeof value === 'string'));
    for (const reading of [text, text.replaceAll(';', '&')]) {
      for (const name of Object.keys(parseQueryString(reading)))
        assert.doesNotMatch(name, /^ *admin(?:$|\0|\[[^[]*\])/i);
    }
  });
  await fc.assert(property, RUNS);
});

test("a placeholder in a query is removed only from its credential's parameter, and all else is kept as sent", async () => {
  const { judge } = policyOf([
    credential('maps', { origins: [ORIGIN], query: { name: 'key', value: { name: 's', key: 'k' } } }),
    grant('p', { query: { allow: ['*'], repeatable: ['*'] } }, { credential: 'maps', autoAttach: true }),
  ]);
  const value = textOf(
    'egress-credential.maps egress-credential.maps egress-credential. egress%2Dcredential.maps ;key= x / + %20',
    2,
  );
  const pair = fc.tuple(
    fc.constantFrom('key', 'k%65y', 'Key', 'key[]', 'a', 'b'),
    value.filter((text) => !text.includes('&')),
  );
  const property = fc.property(fc.array(pair, { minLength: 1, maxLength: 3 }), (pairs) => {
    const { action } = judge(`/?${pairs.map((each) => each.join('=')).join('&')}`);
    if (!action) return;
    const kept = pairs.filter(([name]) => decodeURIComponent(name) !== 'key').map((each) => each.join('='));
    assert.equal(action.target, kept.length > 0 ? `/?${kept.join('&')}` : '/');
    assert.equal(action.credentialName, kept.length < pairs.length ? 'maps' : undefined);
    assert.doesNotMatch(action.target, /[?&;]key(?:\[\])?=/i);
  });
  await fc.assert(property, RUNS);
});

test('a masked path is bounded, and keeps no random key', async () => {
  const key = fc.uint8Array({ minLength: 8, maxLength: 40 }).map((bytes) => Buffer.from(bytes).toString('hex'));
  const property = fc.property(textOf('/ /v2 /users /a-b . %2f', 200), key, (start, token) => {
    const masked = maskPath(`${start}/${token}/end`);
    assert.ok(masked.length <= MAX_ROUTE_LENGTH + 1 && !masked.includes(token));
  });
  await fc.assert(property, RUNS);
});
