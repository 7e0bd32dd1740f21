import { createRequire } from 'node:module';

// Each of these takes tens of milliseconds to load, and most policies need none. Compiling is synchronous, so `import()`
// is no use. hack/bundle.js finds them by these `require` calls.
const require = createRequire(import.meta.url);

export function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}

export const ajvLibrary = once(() => require('ajv/dist/2020.js') as typeof import('ajv/dist/2020.js'));
export const celLibrary = once(() => require('@bufbuild/cel') as typeof import('@bufbuild/cel'));
export const celExtensions = once(() => require('@bufbuild/cel/ext') as typeof import('@bufbuild/cel/ext'));
export const formatsLibrary = once(
  () => require('ajv-formats/dist/formats.js') as typeof import('ajv-formats/dist/formats.js'),
);
export const graphqlLibrary = once(() => require('graphql/language/parser') as Pick<typeof import('graphql'), 'parse'>);
export const multipartLibrary = once(
  () => require('@remix-run/multipart-parser') as typeof import('@remix-run/multipart-parser'),
);
export const zlibLibrary = once(() => require('node:zlib') as typeof import('node:zlib'));
export const re2Library = once(() => require('re2js') as typeof import('re2js'));
