/** A growing list that a test can wait on. */
export function feed() {
  const items = [];
  const waiting = [];
  return {
    items,
    push(item) {
      items.push(item);
      for (const wake of waiting.splice(0)) wake();
    },
    /** The first item, past or future, that matches a pattern or passes a test. */
    async find(wanted) {
      const matches = wanted instanceof RegExp ? (item) => wanted.test(item) : wanted;
      while (!items.some(matches)) await new Promise((wake) => waiting.push(wake));
      return items.find(matches);
    },
  };
}
