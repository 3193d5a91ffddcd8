/** Time as a dependency, so that tests move it instead of sleeping. */
export interface Clock {
  /** Wall time in milliseconds. It jumps when a laptop wakes. */
  now(): number;
  /** Runs `callback` once after `ms` of running time. Returns a function that cancels it. */
  after(ms: number, callback: () => void): () => void;
}

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** A longer delay would overflow and fire at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, Math.min(Math.max(ms, 0), LONGEST_TIMER));
    return () => clearTimeout(timer);
  },
};

export function iso(ms: number): string {
  return new Date(ms).toISOString();
}

/** For nullable columns: an unset time is left out of JSON. */
export function optionalIso(ms: number | null): string | undefined {
  return ms === null ? undefined : iso(ms);
}
