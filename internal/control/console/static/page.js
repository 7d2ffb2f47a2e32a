// What the other scripts share.

/** @param {Date} time */
export function clock(time) {
  const today = time.toDateString() === new Date().toDateString();
  return today ? time.toLocaleTimeString() : time.toLocaleString();
}

/**
 * Shows times in the visitor's own zone.
 * @param {ParentNode} root
 */
export function localise(root) {
  for (const time of root.querySelectorAll("time[data-clock]")) {
    time.textContent = clock(new Date(time.getAttribute("datetime") ?? ""));
  }
}

/**
 * Reads what control has rendered. No script in it would run.
 * @param {string} html
 */
export function parse(html) {
  const parsed = new DOMParser().parseFromString(html, "text/html");
  localise(parsed);
  return parsed;
}

/**
 * Calls handle with the data of each event of a name.
 * @param {EventSource} source
 * @param {string} name
 * @param {(data: any) => void} handle
 */
export function on(source, name, handle) {
  source.addEventListener(name, (event) => handle(JSON.parse(event.data)));
}
