import { feed } from "./feed.js";
import { testClock } from "./test-clock.js";

/** A test clock that knows when a job has run, because the job then sleeps for its `period`. */
export function sweepClock(period, { jobs = 1, frozen = true } = {}) {
  const clock = testClock({ frozen });
  const sleeps = feed();
  let expected = jobs;
  const asleep = () => sleeps.find((count) => count === expected);
  return {
    ...clock,
    after(ms, callback) {
      if (ms === period) sleeps.push(sleeps.items.length + 1);
      return clock.after(ms, callback);
    },
    /** Lets at least one period pass, and resolves once each job has run again. */
    async sweepAfter(ms) {
      await asleep();
      expected += jobs;
      clock.advance(ms);
      await asleep();
    },
  };
}
