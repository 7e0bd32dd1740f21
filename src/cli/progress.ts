const REDRAW_MS = 100;

export interface Progress extends Disposable {
  readonly advance: (bytes: number) => void;
  /** Makes way for other output. */
  wipe(): void;
}

/** One line on standard error, on a terminal only and once the work has lasted. Disposing of it wipes the line. */
export function showProgress(label: string, totalBytes?: number): Progress {
  const out = process.stderr;
  let done = 0;
  let drawnAt = performance.now();
  let drawn = false;
  const wipe = (): void => {
    if (drawn) out.write('\r\x1b[K');
    drawn = false;
  };
  return {
    advance(bytes) {
      done += bytes;
      if (!out.isTTY || performance.now() - drawnAt < REDRAW_MS) return;
      const share = totalBytes ? ` (${Math.min(100, Math.floor((100 * done) / totalBytes))}%)` : '';
      out.write(`\r${label}: ${Math.round(done / 2 ** 20)} MiB${share}\x1b[K`);
      drawnAt = performance.now();
      drawn = true;
    },
    wipe,
    [Symbol.dispose]: wipe,
  };
}
