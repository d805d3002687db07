// Repeating work whose cost can grow with the vault, so that it gets only a small share of the server's time.

const REST_PER_WORK = 40;

/** @param {number} leastRest in milliseconds */
export function makePace(leastRest) {
  let due = 0;
  return {
    isDue: () => Date.now() >= due,
    /**
     * @template T
     * @param {() => Promise<T>} work
     */
    run(work) {
      const started = Date.now();
      due = Infinity;
      return work().finally(() => (due = Date.now() + Math.max(leastRest, (Date.now() - started) * REST_PER_WORK)));
    },
  };
}
