import { handleActions } from "./actions.js";
import { keepLive } from "./live.js";
import { localise } from "./page.js";

/** @param {HTMLElement} toggle */
function offerThemes(toggle) {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  const label = () => (toggle.textContent = isDark() ? "Light" : "Dark");
  toggle.addEventListener("click", () => {
    // Choosing the system's theme goes back to following it.
    root.dataset.theme = isDark() !== system.matches ? "" : isDark() ? "light" : "dark";
    label();
    try {
      localStorage.setItem("theme", root.dataset.theme);
    } catch {
      // The choice then lasts for this page alone.
    }
  });
  system.addEventListener("change", label);
  toggle.title = "Change the theme";
  toggle.hidden = false;
  label();
}

/** @param {EventTarget | null} except */
function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!(except instanceof Node && menu.contains(except))) menu.removeAttribute("open");
  }
}

const [page, live, theme, dialog, toasts] = ["page", "live", "theme", "dialog", "toasts"].map((id) => document.getElementById(id));
localise(document);
if (page && live) keepLive(page, live);
if (theme) offerThemes(theme);
if (dialog instanceof HTMLDialogElement && toasts) handleActions(dialog, toasts);
document.addEventListener("click", (event) => closeMenus(event.target));
document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus(null));
