// Keeps a page and its log up to date. A hidden tab lets go of its streams, since a browser has only six for a host.
import { followLog } from "./log.js";
import { morph } from "./morph.js";
import { on, parse } from "./page.js";

const retryMilliseconds = 3000;

/**
 * @param {HTMLElement} page
 * @param {HTMLElement} toggle shows the state, and pauses
 */
export function keepLive(page, toggle) {
  let paused = false;
  let retry = 0;
  /** @type {EventSource | undefined} */
  let updates;
  /** @type {EventSource | undefined} */
  let log;
  /** @type {HTMLElement | null} */
  let pane = null;

  /**
   * @param {"Live" | "Paused" | "Offline"} state
   * @param {string} why
   */
  const show = (state, why) => {
    if (toggle.textContent !== state) toggle.textContent = toggle.dataset.state = state;
    toggle.title = why;
  };
  /** @param {HTMLElement | null} present */
  const attachLog = (present) => {
    if (present === pane) return;
    log?.close();
    pane = present;
    log = pane ? followLog(pane) : undefined;
  };
  const disconnect = () => {
    clearTimeout(retry);
    updates?.close();
    attachLog(null);
  };
  const connect = () => {
    disconnect();
    if (paused) return show("Paused", "Resume the updates");
    if (document.hidden) return;
    updates = new EventSource(location.pathname + location.search);
    let why = "Control does not answer; trying again";
    on(updates, "page", (html) => {
      morph(page, parse(html).getElementById("page") ?? page);
      attachLog(page.querySelector("[data-log]"));
      show("Live", "Pause the updates");
    });
    on(updates, "notice", (text) => (why = text));
    on(updates, "signed-out", () => location.reload());
    // The browser's own retries end at the first error status, such as a proxy's.
    updates.onerror = () => {
      disconnect();
      show("Offline", why);
      retry = setTimeout(connect, retryMilliseconds);
    };
  };

  toggle.addEventListener("click", () => {
    paused = !paused;
    connect();
  });
  document.addEventListener("visibilitychange", connect);
  addEventListener("pagehide", disconnect);
  addEventListener("pageshow", (event) => event.persisted && connect());
  toggle.hidden = false;
  show("Live", "Pause the updates");
  connect();
}
