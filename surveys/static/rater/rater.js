// Keyboard rating, drafts that survive a reload, and sending that survives a lost connection.
// Every page also works without this file.
"use strict";

const MULTI_DIGIT_WAIT_MS = 700;
const SEND_TIMEOUT_MS = 30000;
const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

// A frame with third-party storage blocked throws on any use of it.
function stored(key, value) {
  try {
    if (value === undefined) return localStorage.getItem(key);
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
  } catch {}
  return null;
}

let form, groups, current, typed, timer;

const studyKey = () => "rater:" + location.pathname.split(/[/.]/)[2];
const draftKey = () => "draft:" + form.getAttribute("action");
const radios = (group) => $$("input[type=radio]", group);
const answered = (group) => Boolean($(":checked", group));
const keyOf = (radio) => radio.dataset.key ?? radio.value;

function setUp() {
  document.documentElement.classList.add("scripted");
  const resume = $("#resume"), own = stored(studyKey());
  if (resume && own?.startsWith("/r/")) {
    resume.href = own;
    resume.parentElement.hidden = false;
  }
  form = $("form[data-missing]");
  if (!form) return;
  form.noValidate = true;
  restoreDraft();
  groups = $("[data-answered]") ? [] : $$("fieldset", form).filter((group) => radios(group).length);
  for (const radio of $$(".choices input")) {
    const hint = Object.assign(document.createElement("kbd"), { textContent: keyOf(radio) });
    hint.setAttribute("aria-hidden", "true");
    radio.nextElementSibling.append(hint);
  }
  mark(groups.find((group) => !answered(group)));
  form.addEventListener("input", onInput);
  form.addEventListener("focusin", (event) => mark(groups.find((g) => g.contains(event.target))));
  form.addEventListener("submit", send);
}

function restoreDraft() {
  const draft = new URLSearchParams(stored(draftKey()) ?? "");
  if (draft.get("step") !== form.elements.step.value) return;
  for (const [name, value] of draft) if (form.elements[name]) form.elements[name].value = value;
  if (draft.get("comment")) $("details")?.setAttribute("open", "");
}

function onInput(event) {
  event.target.closest("fieldset")?.querySelector(".complaint")?.remove();
  stored(draftKey(), new URLSearchParams(new FormData(form)).toString());
}

function mark(group) {
  clearTimeout(timer);
  typed = "";
  current?.classList.remove("current");
  current = group;
  current?.classList.add("current");
}

function goTo(group) {
  const target = group ? ($(":checked", group) ?? $("input", group)) : $(".actions button");
  // A text that has yet to be read is shown from its first line.
  const card = group?.closest(".rated") ?? (group?.closest(".verdict") && $(".task"));
  const unread = card && !card.contains(current) && !$(":checked", card) ? card : null;
  const behavior = matchMedia("(prefers-reduced-motion)").matches ? "auto" : "smooth";
  target.focus({ preventScroll: true });
  (unread ?? group ?? target).scrollIntoView({ block: unread ? "start" : "nearest", behavior });
}

function moveOn(from) {
  const after = groups.slice(groups.indexOf(from) + 1);
  goTo([...after, ...groups].find((group) => !answered(group)));
}

function onKey(event) {
  const busy = event.ctrlKey || event.metaKey || event.altKey || event.repeat;
  if (!form || busy || event.target.matches("textarea, input[type=text], audio, video")) return;
  if (event.key === "Enter") {
    const button = $(".actions button:not([data-deliberate], .quiet)");
    if (event.target.matches("a, button, summary") || !button) return;
    event.preventDefault();
    return form.requestSubmit(button);
  }
  if (event.key === "Backspace" && groups.length) {
    event.preventDefault();
    return goTo(groups[Math.max((current ? groups.indexOf(current) : groups.length) - 1, 0)]);
  }
  // The key's position serves on a keyboard that has no Latin letters or needs Shift for digits.
  const key = /^[\w-]$/.test(event.key) ? event.key.toUpperCase() : /^(?:Key|Digit)(.)$/.exec(event.code)?.[1];
  if (current && key) choose(key);
}

function choose(key) {
  const group = current, options = radios(group);
  const starting = (text) => options.filter((radio) => keyOf(radio).startsWith(text));
  const text = starting(typed + key).length ? typed + key : key;
  const candidates = starting(text), exact = candidates.find((radio) => keyOf(radio) === text);
  if (!candidates.length) return;
  exact?.focus({ preventScroll: true });
  exact?.click();
  clearTimeout(timer);
  typed = text;
  // On a scale that has both 1 and 10, a 1 may be only the first digit.
  if (exact && candidates.length === 1) moveOn(group);
  else if (exact) timer = setTimeout(() => moveOn(group), MULTI_DIGIT_WAIT_MS);
}

function complain() {
  const gaps = $$("fieldset", form).filter((group) => $("input:invalid", group));
  for (const group of gaps.filter((gap) => !$(".complaint", gap))) {
    const line = Object.assign(document.createElement("p"), { className: "complaint", role: "alert" });
    group.append(Object.assign(line, { textContent: form.dataset.missing }));
  }
  if (gaps.length) {
    $("input", gaps[0]).focus({ preventScroll: true });
    gaps[0].scrollIntoView({ block: "center" });
  }
  return gaps.length > 0;
}

async function send(event) {
  event.preventDefault();
  if (form.ariaBusy || (!event.submitter?.formNoValidate && complain())) return;
  const path = form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form));
  if (event.submitter?.name) body.append(event.submitter.name, event.submitter.value);
  form.ariaBusy = "true";
  try {
    const reply = await fetch(path, { method: "POST", body, signal: AbortSignal.timeout(SEND_TIMEOUT_MS) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    // A proxy's error page, or a captive portal's, is not an answer from the study.
    if (reply.status >= 500 || !$("header.bar", page)) throw new Error(reply.statusText);
    stored(draftKey(), null);
    history.replaceState(null, "", path);
    stored(studyKey(), path);
    document.body.replaceWith(page.body);
    // A platform's own form needs the policy that comes with a full load of the page.
    if ($("form[data-leaves]")) location.reload();
    scrollTo(0, 0);
    setUp();
    $("main").focus({ preventScroll: true });
  } catch {
    // Sending again is safe: the server stores each page once.
    form.ariaBusy = null;
    Object.assign($("#trouble"), { textContent: form.dataset.notSaved, hidden: false });
    $("#trouble").scrollIntoView({ block: "nearest" });
  }
}

// An older browser gets the plain form.
if (window.SubmitEvent && window.AbortSignal?.timeout) {
  document.addEventListener("keydown", onKey);
  setUp();
}
