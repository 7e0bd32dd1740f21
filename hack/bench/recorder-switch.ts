// Loaded into the gateway by topics/audit.ts. The product has no way to turn its recorder off, so SIGUSR2 does it here.
import { Audit } from '../../src/audit/audit.ts';

const RECORDED = Promise.resolve(undefined);
const real = Object.getOwnPropertyDescriptors(Audit.prototype);
let recording = true;

// The methods are replaced once, since each replacement would throw the pipeline's optimized code away.
Audit.prototype.decided = function (facts, durable) {
  return recording ? real.decided.value!.call(this, facts, durable) : RECORDED;
};
Audit.prototype.finished = function (facts, result) {
  if (recording) real.finished.value!.call(this, facts, result);
};

process.on('SIGUSR2', () => {
  recording = !recording;
  console.error(JSON.stringify({ msg: 'recorder switched' }));
});
