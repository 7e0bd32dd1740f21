import { eventually } from '../support/eventually.ts';
import type { Gateway } from '../support/gateway.ts';

/** The environment for a gateway whose gauges are to be read. */
export const GAUGED = { NODE_OPTIONS: `--expose-gc --import=${import.meta.resolve('./gauges-preload.ts')}` };

export async function gaugesOf(gateway: Gateway): Promise<Record<string, number>> {
  const from = gateway.log.length;
  gateway.process.kill('SIGUSR2');
  return (await eventually(() => gateway.log.slice(from).find((line) => line.gauges))).gauges;
}
