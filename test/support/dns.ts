import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { isIP } from 'node:net';
import packet from 'dns-packet';

const RCODES = { SERVFAIL: 2, NXDOMAIN: 3 };
const FAMILIES = { A: 4, AAAA: 6 };

/** Addresses of either family, a failure, or no reply at all. */
export type DnsAnswer = string[] | 'NXDOMAIN' | 'SERVFAIL' | 'SILENCE';

/** A name server on loopback. A name under `.test` is 127.0.0.1 until it is `set`, and any other does not exist. */
export async function startDns(initial: Record<string, DnsAnswer> = {}) {
  const records = new Map(Object.entries(initial).map(([name, answer]) => [name, { answer, ttl: 0 }]));
  const queries: { name: string; type: string }[] = [];
  const socket = createSocket('udp4').on('message', (message, sender) => {
    const { id, questions } = packet.decode(message);
    const { type } = questions[0];
    const name = questions[0].name.toLowerCase();
    queries.push({ name, type });
    const { answer, ttl } = records.get(name) ?? {
      answer: name.endsWith('.test') ? ['127.0.0.1'] : 'NXDOMAIN',
      ttl: 0,
    };
    if (answer === 'SILENCE') return;
    const addresses = Array.isArray(answer) ? answer.filter((address) => isIP(address) === FAMILIES[type]) : [];
    const answers = addresses.map((data) => ({ name: questions[0].name, type, ttl, data }));
    const flags = packet.RECURSION_DESIRED | packet.RECURSION_AVAILABLE | (Array.isArray(answer) ? 0 : RCODES[answer]);
    socket.send(packet.encode({ id, type: 'response', flags, questions, answers }), sender.port, sender.address);
  });
  await once(socket.bind(0, '127.0.0.1').unref(), 'listening');
  return {
    /** HOST:PORT, for `--dns`. */
    address: `127.0.0.1:${socket.address().port}`,
    /** Every question so far. */
    queries,
    set: (name: string, answer: DnsAnswer, ttl = 0) => void records.set(name, { answer, ttl }),
    stop: () => new Promise<void>((resolve) => socket.close(resolve)),
  };
}
