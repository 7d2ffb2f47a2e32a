import { clock, on } from "./page.js";

const maxLines = 2000;

/**
 * Follows a log in pane, until the source that it returns is closed.
 * @param {HTMLElement} pane
 */
export function followLog(pane) {
  const source = new EventSource(`/console/logs?${pane.dataset.log}`);
  // Each connection begins with the log's last lines, which replace what is there.
  let stale = true;
  source.onopen = () => (stale = true);

  /** @param {HTMLElement[]} rows */
  const append = (rows) => {
    const following = pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 24;
    pane.querySelector("p")?.remove();
    pane.append(...rows);
    while (pane.childElementCount > maxLines) pane.firstElementChild?.remove();
    if (following) pane.scrollTop = pane.scrollHeight;
  };
  /** @param {string} text */
  const say = (text) => append([Object.assign(document.createElement("p"), { textContent: text })]);

  on(source, "lines", (/** @type {{time: string, text: string}[]} */ lines) => {
    if (stale) pane.replaceChildren();
    stale = false;
    append(
      lines.slice(-maxLines).map(({ time, text }) => {
        const row = document.createElement("div");
        row.append(Object.assign(document.createElement("time"), { textContent: clock(new Date(time)) }), text);
        return row;
      }),
    );
  });
  on(source, "notice", say);
  on(source, "end", (text) => {
    source.close();
    say(text);
  });
  if (!pane.querySelector("div")) say("Nothing has been printed yet.");
  return source;
}
