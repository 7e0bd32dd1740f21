// Node's own compile cache is written before any code has run, so it lacks the functions that V8 compiles on their
// first call, which is a quarter of the time of `check`. This one is written on exit, and has them.
const { mkdirSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const path = require('node:path');
const { Script } = require('node:vm');

const BUNDLE = path.join(__dirname, '../dist/bundle');

/** V8 checks its own version and flags, but of the source only the length. So a cache starts with its source. */
function readCache(file, source) {
  try {
    const cache = readFileSync(file);
    return cache.subarray(0, source.length).equals(source) ? cache.subarray(source.length) : undefined;
  } catch {
    return undefined;
  }
}

function writeCache(file, source, script) {
  try {
    mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(`${file}.${process.pid}`, Buffer.concat([source, script.createCachedData()]));
    renameSync(`${file}.${process.pid}`, file);
  } catch {
    // With a read-only home the command is only slower.
  }
}

/** The exports of the bundle's entry. */
module.exports = function loadBundle(cacheFolder) {
  const loaded = new Map();
  const load = (name) => {
    if (!name.startsWith('./')) return require(name);
    if (loaded.has(name)) return loaded.get(name).exports;
    const [filename, cacheFile] = [path.join(BUNDLE, name), path.join(cacheFolder, name)];
    const source = readFileSync(filename);
    const cachedData = readCache(cacheFile, source);
    const script = new Script(`(function (exports, require, module) {${source.toString()}\n})`, {
      filename,
      cachedData,
    });
    // Bad input, with status 2, runs too little of the code to be worth keeping.
    if (script.cachedDataRejected !== false) {
      process.once('exit', (code) => code < 2 && writeCache(cacheFile, source, script));
    }
    const module = { exports: {} };
    loaded.set(name, module);
    script.runInThisContext()(module.exports, load, module);
    return module.exports;
  };
  return load('./program.cjs');
};
