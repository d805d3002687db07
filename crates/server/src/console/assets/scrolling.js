// Back and Forward return to where a page was scrolled. The browser cannot do that, since the window itself never scrolls.

/** By the name that each entry of the tab's history has in its state. @type {Map<string, number>} */
const positions = new Map();
/** @type {{ name: string, scroller: HTMLElement } | null} */
let current = null;

/**
 * To be called when the address has changed, and before anything is drawn. Gives what scrolls back, once all is drawn.
 * @param {HTMLElement} scroller what scrolls at the new address
 */
export function enterAddress(scroller) {
  if (current) positions.set(current.name, current.scroller.scrollTop);
  if (!history.state) history.replaceState(`${performance.timeOrigin} ${performance.now()}`, "");
  const entered = { name: String(history.state), scroller };
  const position = entered.name === current?.name ? undefined : positions.get(entered.name);
  current = entered;
  return () => position !== undefined && current === entered && scroller.scrollTo(0, position);
}
