// Brings a part of the page up to date in place, so that focus, selection and open menus stay as they are.

/** @param {Node} node */
const keyOf = (node) => (node instanceof HTMLElement ? node.dataset.key : undefined);

/**
 * Makes old look like fresh, and uses fresh up. An element with data-key is only matched with its like; one with data-keep is left alone.
 * @param {Node} old
 * @param {Node} fresh
 */
export function morph(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (!(old.hasAttribute("data-keep") && fresh.hasAttribute("data-keep") && old.id === fresh.id)) {
    morphAttributes(old, fresh);
    morphChildren(old, fresh);
  }
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  const wantedKeys = new Set(wanted.map(keyOf));
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const child of [...old.childNodes]) {
    const key = keyOf(child);
    if (key !== undefined && wantedKeys.has(key)) kept.set(key, child);
    else if (key !== undefined) child.remove();
  }
  let cursor = old.firstChild;
  const dropCursor = () => {
    const dropped = cursor;
    cursor = cursor?.nextSibling ?? null;
    dropped?.remove();
  };
  for (const child of wanted) {
    const key = keyOf(child);
    let match = key === undefined ? undefined : kept.get(key);
    if (key !== undefined && match) {
      kept.delete(key);
      // Moving an element would take its focus, so what lies before it goes instead.
      while (cursor && keyOf(cursor) === undefined) dropCursor();
    } else if (key === undefined && cursor?.nodeName === child.nodeName && keyOf(cursor) === undefined) {
      match = cursor;
    }
    if (match && match === cursor) cursor = cursor.nextSibling;
    else old.insertBefore(match ?? child, cursor);
    if (match) morph(match, child);
  }
  while (cursor) dropCursor();
}
