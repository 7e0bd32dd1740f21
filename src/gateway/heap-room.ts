import { constants, type NodeGCPerformanceDetail, type PerformanceEntry, PerformanceObserver } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';

/** With less room than V8's young generation takes, every collection is a full one, which slows a burst by half. */
const SMALL_HEAP_BYTES = 88 * 1024 * 1024;
const LEAST_PERCENT = 25;
const MOST_PERCENT = 150;

function isFull(entry: PerformanceEntry): boolean {
  return (Reflect.get(entry, 'detail') as NodeGCPerformanceDetail).kind === constants.NODE_PERFORMANCE_GC_MAJOR;
}

function allowGrowth(percent: number): void {
  setFlagsFromString(`--heap-growing-percent=${Math.round(Math.min(MOST_PERCENT, Math.max(LEAST_PERCENT, percent)))}`);
}

/** V8 would let the heap grow to four times what is live before it collects. A large one gets a quarter more. */
export function sizeHeap(): void {
  allowGrowth(LEAST_PERCENT);
  // Agents pause between bursts. V8 would shrink an idle heap, and throw most of the optimized code away with it.
  setFlagsFromString('--memory-reducer-gc-count=0');
  new PerformanceObserver((list) => {
    if (list.getEntries().some(isFull)) allowGrowth(100 * (SMALL_HEAP_BYTES / getHeapStatistics().used_heap_size - 1));
  }).observe({ type: 'gc' });
}
