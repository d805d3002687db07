// A list of batches, newest first, that grows at both ends. A row is made once, so one that is open stays so.

import { fill, h } from "./dom.js";
import { button, guarded } from "./parts.js";

/**
 * @template T
 * @param {object} source
 * @param {(range: { before?: number, after?: number }) => Promise<Paged<T>>} source.load
 * @param {(item: T) => Authored} source.batchOf
 * @param {(item: T) => HTMLElement} source.rowOf
 * @param {(entries: { batch: Authored, row: HTMLElement }[]) => Child} source.arrange
 */
export function makeFeed({ load, batchOf, rowOf, arrange }) {
  const [list, errors] = [h("div"), h("div")];
  /** @type {{ batch: Authored, row: HTMLElement }[]} */
  let entries = [];
  let hasOlder = false;
  const entryOf = (/** @type {T} */ item) => ({ batch: batchOf(item), row: rowOf(item) });

  function draw() {
    const focused = document.activeElement;
    fill(list, arrange(entries), hasOlder && older);
    if (focused instanceof HTMLElement && list.contains(focused)) focused.focus({ preventScroll: true });
  }

  async function loadOlder() {
    const last = entries.at(-1);
    const page = await load({ before: last?.batch.seq });
    if (last !== entries.at(-1)) return;
    entries = [...entries, ...page.items.map(entryOf)];
    hasOlder = page.more;
    draw();
  }
  const older = button("Show older", guarded(errors, loadOlder), "quiet more");

  async function loadNewer() {
    const newest = entries[0]?.batch;
    const news = newest ? (await load({ after: newest.seq - 1 })).items : [];
    // What is loaded stays only if the news reach back to it, so that the list never has a gap.
    const joint = news.findIndex((item) => batchOf(item).request_id === newest?.request_id);
    if (joint === 0) return;
    if (joint > 0) {
      entries = [...news.slice(0, joint).map(entryOf), ...entries];
    } else {
      const page = await load({});
      entries = page.items.map(entryOf);
      hasOlder = page.more;
    }
    draw();
  }

  // One at a time, and none is dropped: a write may have come while the last was under way.
  const guardedLoad = guarded(errors, loadNewer);
  let loading = Promise.resolve();
  const catchUp = () => (loading = loading.then(() => guardedLoad()));
  return { element: h("div", {}, list, errors), catchUp };
}
