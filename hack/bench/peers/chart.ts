export interface ChartGroup {
  readonly title: string;
  /** Each contender's work per CPU-second, as a multiple of Squid's. */
  readonly bars: readonly (readonly [name: string, ratio: number])[];
}

const WIDTH = 720;
const LEFT = 130;
const ROW = 17;
const HEADING = 30;
/** Longer bars are cut here, and their number tells the rest. */
const LONGEST = 5;
const SCALE = (WIDTH - LEFT - 60) / LONGEST;

export function drawChart(groups: readonly ChartGroup[]): string {
  let y = 22;
  const parts = [
    `<text x="12" y="${y}" font-size="14" font-weight="600">Work per CPU-second, as a multiple of Squid's</text>`,
  ];
  for (const { title, bars } of groups) {
    y += HEADING;
    parts.push(`<text x="12" y="${y}" font-weight="600">${title}</text>`);
    for (const [at, [name, ratio]] of bars.entries()) {
      y += ROW;
      const width = Math.round(Math.min(ratio, LONGEST) * SCALE);
      parts.push(
        `<text x="${LEFT - 8}" y="${y}" text-anchor="end">${name}</text>`,
        `<rect x="${LEFT}" y="${y - 11}" width="${width}" height="13" rx="2" fill="${at === 0 ? '#1f6feb' : '#afb8c1'}"/>`,
        `<text x="${LEFT + width + 6}" y="${y}">${ratio.toFixed(2)}</text>`,
      );
    }
  }
  const size = `viewBox="0 0 ${WIDTH} ${y + 16}" width="${WIDTH}"`;
  const style = 'font-family="system-ui, sans-serif" font-size="12" fill="#1f2328"';
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${style}>\n<rect width="100%" height="100%" fill="#fff"/>\n${parts.join('\n')}\n</svg>\n`;
}
