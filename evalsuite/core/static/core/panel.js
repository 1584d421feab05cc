// Conveniences only: every panel page works without this script.
"use strict";

// <form data-confirm="Sure?"> asks first. No form is sent twice by a double click.
addEventListener("submit", (event) => {
  const form = event.target;
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return event.preventDefault();
  if (form.method !== "post") return;
  form.ariaBusy = "true";
  // A download or a new tab leaves this page in place.
  setTimeout(() => (form.ariaBusy = null), 3000);
});

// <form data-unsaved> is not left with edits in it, unless the user agrees.
const edited = new Set();
addEventListener("input", (event) => event.target.form && edited.add(event.target.form));
addEventListener("submit", (event) => event.defaultPrevented || edited.delete(event.target));
addEventListener("beforeunload", (event) => {
  if ([...edited].some((form) => "unsaved" in form.dataset)) event.preventDefault();
});

// <button data-copy="text">. Over plain HTTP to another machine there is no clipboard.
for (const button of document.querySelectorAll("[data-copy]")) {
  if (!navigator.clipboard) button.remove();
}
addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  await navigator.clipboard.writeText(button.dataset.copy);
  const label = button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = label), 1500);
});

// <div id="x" data-live="5"> is replaced by its fresh self every 5 seconds, and the
// whole page once that is no longer live, unless something has been typed into it.
const refresh = async () => {
  const live = [...document.querySelectorAll("[data-live]")];
  if (!live.length) return;
  await new Promise((wake) => setTimeout(wake, 1000 * live[0].dataset.live));
  const response = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (response?.redirected) return location.assign(response.url);
  if (response?.ok) {
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of live) {
      const next = fresh.getElementById(part.id);
      if (!next?.dataset.live) return edited.size ? part.remove() : location.reload();
      if (!part.contains(document.activeElement)) part.replaceWith(next);
    }
  }
  refresh();
};
refresh();

// What scrolls must be within reach of the keyboard.
for (const box of document.querySelectorAll(".scroll, pre")) {
  if (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight) box.tabIndex = 0;
}
const tabs = document.querySelector(".side-links");
const current = tabs?.querySelector("[aria-current]");
if (current) tabs.scrollLeft = current.offsetLeft - 60;
