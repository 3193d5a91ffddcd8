/**
 * A clock that a test moves. By default it also runs on by itself, so that backoff still ends;
 * a frozen one moves only when told to.
 */
export function testClock({ frozen = false } = {}) {
  const start = Date.now();
  const timers = new Set();
  let advanced = 0;
  let slept = 0;
  const running = () => (frozen ? start : Date.now()) + advanced;

  function arm(timer) {
    clearTimeout(timer.real);
    if (!frozen) timer.real = setTimeout(() => fire(timer), Math.min(timer.due - running(), 2 ** 31 - 1));
  }
  function cancel(timer) {
    clearTimeout(timer.real);
    return timers.delete(timer);
  }
  function fire(timer) {
    if (cancel(timer)) timer.callback();
  }

  return {
    now: () => running() + slept,
    after(ms, callback) {
      const timer = { due: running() + ms, callback };
      timers.add(timer);
      if (ms <= 0) timer.real = setTimeout(() => fire(timer), 0);
      else arm(timer);
      return () => void cancel(timer);
    },
    /** Time passes: the timers that fall due fire, in order. */
    advance(ms) {
      advanced += ms;
      for (const timer of [...timers].sort((a, b) => a.due - b.due)) {
        if (timer.due <= running()) fire(timer);
        else arm(timer);
      }
    },
    /** The machine sleeps: wall time jumps, and timers stand still. */
    jump(ms) {
      slept += ms;
    },
  };
}

/** The real time, with timers that run `speed` times as fast. */
export function fastClock(speed) {
  const clock = testClock();
  return { now: Date.now, after: (ms, callback) => clock.after(ms / speed, callback) };
}
