/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Makes an element. Strings only ever become text nodes; the page's policy forbids parsing them as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

/** Leaves text that is already right alone, so that screen readers do not repeat it. @param {Element} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Shows a notice, or hides it if there is no text. @param {string} id @param {string} text */
export function notice(id, text) {
  byId(id).hidden = !text;
  setText(byId(id), text);
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Makes a list show items. Unchanged rows are kept, and with them the selection and a click in progress.
 * @template Item
 * @param {HTMLElement} list @param {Item[]} items @param {(item: Item) => HTMLElement} draw
 */
export function showList(list, items, draw) {
  const old = new Map([...list.children].map((row) => [drawnFrom.get(row), row]));
  const rows = items.map((item) => {
    const source = JSON.stringify(item, (key, value) => (key === "seconds" ? undefined : value));
    const row = old.get(source) ?? draw(item);
    old.delete(source);
    drawnFrom.set(row, source);
    return row;
  });
  for (const row of [...list.children]) if (!rows.includes(row)) row.remove();
  rows.forEach((row, i) => list.children[i] === row || list.insertBefore(row, list.children[i] ?? null));
}

let toastTimer = 0;

/** Says something for a few seconds. @param {string} text */
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => byId("toast").replaceChildren(), 8000);
}

/** Runs what the person asked for, and says why if it fails. @param {() => Promise<unknown>} action */
export async function attempt(action) {
  try {
    await action();
    return true;
  } catch (error) {
    const said = error instanceof Error && error.constructor === Error;
    toast(said ? error.message : "The panel does not answer.");
    return false;
  }
}
