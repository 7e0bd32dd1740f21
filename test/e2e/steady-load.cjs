// Runs in an agent's pod. Like any Node process it reads its trust bundle once, and it never repeats a call.
const https = require('node:https');
const { text } = require('node:stream/consumers');
const { setTimeout: sleep } = require('node:timers/promises');

const TARGET = 'https://api.example.test/steady';
const PAUSE_MS = 100;
const DURATION_MS = 40 * 60_000;

const headers = { 'egress-credential': 'steady' };
const totals = { calls: 0, failures: [], issuer: undefined };

/** A new tunnel and a full handshake each time, as with curl or git. */
async function onNewConnection() {
  const agent = new https.Agent({ proxyEnv: process.env });
  const response = await new Promise((resolve, reject) =>
    https.get(TARGET, { agent, headers }, resolve).on('error', reject),
  );
  totals.issuer = response.socket.getPeerCertificate().issuer.CN;
  return text(response);
}

/** Kept-alive connections and a method that no client repeats by itself, as with a model's SDK. */
async function onKeptConnection() {
  return (await fetch(TARGET, { method: 'POST', headers, body: 'text' })).text();
}

async function repeat(send) {
  for (; performance.now() < DURATION_MS; await sleep(PAUSE_MS)) {
    const answer = await send().catch((error) => `${error.cause ?? error}`);
    totals.calls += 1;
    if (answer !== 'outside') totals.failures.push(`${new Date().toISOString()} ${send.name}: ${answer}`);
  }
}

setInterval(() => console.log(JSON.stringify({ ...totals, failures: totals.failures.slice(-20) })), 500).unref();
void repeat(onNewConnection);
void repeat(onKeptConnection);
