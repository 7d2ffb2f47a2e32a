// Opens the forms of actions in a dialog, and tells how they went. Without this script they are pages of their own.
import { parse } from "./page.js";

const toastMilliseconds = 8000;

/**
 * @param {HTMLDialogElement} dialog
 * @param {HTMLElement} toasts
 */
export function handleActions(dialog, toasts) {
  let busy = false;

  /** @param {Element} notice */
  const toast = (notice) => {
    notice.removeAttribute("id");
    notice.addEventListener("click", () => notice.remove());
    toasts.replaceChildren(notice);
    // A failure stays until it is dismissed.
    if (notice.classList.contains("good")) setTimeout(() => notice.remove(), toastMilliseconds);
  };
  /** @param {string} text */
  const failure = (text) => Object.assign(document.createElement("p"), { className: "notice bad", textContent: text });

  /**
   * @param {string} url
   * @param {RequestInit} [options]
   */
  const request = async (url, options) => {
    if (busy) return;
    busy = true;
    document.body.classList.add("busy");
    try {
      const response = await fetch(url, options);
      const answer = parse(await response.text());
      const question = answer.getElementById("question");
      if (answer.getElementById("sign-in")) return location.reload();
      dialog.close();
      if (question) {
        dialog.replaceChildren(question);
        dialog.showModal();
      } else {
        toast(answer.getElementById("outcome") ?? failure(`Control answered with status ${response.status}.`));
      }
    } catch {
      dialog.close();
      toast(failure(options ? "Control did not answer. The action may have taken effect." : "Control does not answer."));
    } finally {
      busy = false;
      document.body.classList.remove("busy");
    }
  };

  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if ("ask" in link.dataset) {
      event.preventDefault();
      void request(link.href);
    } else if ("cancel" in link.dataset && dialog.open) {
      event.preventDefault();
      dialog.close();
    }
  });
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!(form instanceof HTMLFormElement && "act" in form.dataset) || (form.id === "question" && !dialog.open)) return;
    event.preventDefault();
    const body = new URLSearchParams();
    new FormData(form, event.submitter).forEach((value, name) => body.append(name, String(value)));
    void request(form.action, { method: "POST", body });
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && toasts.replaceChildren());
}
