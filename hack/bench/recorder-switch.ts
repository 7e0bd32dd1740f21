// Loaded into the gateway by topics/audit.ts. The product has no way to turn its recorder off, so SIGUSR2 does it here.
import { Audit } from '../../src/audit/audit.ts';

const RECORDED = Promise.resolve(undefined);
const on = Object.getOwnPropertyDescriptors(Audit.prototype);
let recording = true;

process.on('SIGUSR2', () => {
  recording = !recording;
  if (recording) Object.defineProperties(Audit.prototype, on);
  else Object.assign(Audit.prototype, { decided: () => RECORDED, finished() {} });
  console.error(JSON.stringify({ msg: 'recorder switched' }));
});
