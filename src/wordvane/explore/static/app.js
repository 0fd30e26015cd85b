// The address after # is the whole state of the page: every action changes it, and `render` follows.

import { offerCompletions } from "./completion.js";
import { address, ask, html, update, visible, wordLink } from "./dom.js";
import { Panel } from "./panel.js";

const FIELDS = { neighbours: ["word"], analogy: ["a", "b", "c"], training: [] };

const [status, problem, theme] = ["status", "problem", "theme"].map((id) => document.getElementById(id));
let panels = [];
let latest = 0; // an answer to any earlier request is dropped

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const view = Object.hasOwn(FIELDS, given.get("view")) ? given.get("view") : "neighbours";
  return { view, words: FIELDS[view].map((name) => given.get(name) ?? "") };
}

function stateOf(view, words) {
  const fields = Object.fromEntries(FIELDS[view].map((name, place) => [name, words[place]]));
  return view === "neighbours" ? fields : { view, ...fields };
}

function showControls(view, words) {
  for (const tab of document.querySelectorAll("nav a")) {
    update(tab, { "aria-current": tab.dataset.view === view && "page" });
    if (tab.dataset.view === view) tab.href = location.hash || "#"; // a tab remembers its last question
  }
  for (const form of document.forms) form.hidden = form.id !== view;
  FIELDS[view].forEach((name, place) => (document.forms[view].elements[name].value = words[place]));
  document.title = [words.filter(Boolean).join(" : ") || (view !== "neighbours" && view), "wordvane"].filter(Boolean).join(" · ");
}

async function showUnknown(place, unknown, view, words) {
  const note = panels[place].showNote(html("bdi", {}, visible(unknown)), " is not in the vocabulary.");
  const corrected = (word) => stateOf(view, words.map((typed) => (typed.trim() === unknown ? word : typed)));
  const links = (await ask("spellings", unknown))[place].map((word) => wordLink(word, corrected(word)));
  if (links.length) note.append(html("br"), "Did you mean ", ...links.flatMap((link) => [", ", link]).slice(1), "?");
}

function showAnswers({ panels: answers, listed }, view, words) {
  const [first, second] = answers.map((answer) => answer.found?.slice(0, listed).map(({ word }) => word));
  const shared = new Set(first?.filter((word) => second?.includes(word)));
  if (first && second) status.append(html("span", { class: "shared" }), `${shared.size} of ${first.length} words are in both lists`);
  else status.append(html("span", { class: "spoken" }, first ? `Found ${first.slice(0, 3).join(", ")}` : "Not found"));
  return answers.map((answer, place) =>
    answer.found ? panels[place].showAnswer(answer, listed, shared) : showUnknown(place, answer.unknown, view, words),
  );
}

async function render() {
  const request = ++latest;
  const { view, words } = readAddress();
  showControls(view, words);
  const wanted = view === "neighbours" || (view === "analogy" && words.every(Boolean));
  const answers = wanted && (await ask("view", ...words.filter(Boolean)));
  if (request !== latest) return;
  problem.hidden = true;
  status.replaceChildren();
  if (answers) await Promise.all(showAnswers(answers, view, words));
  else if (view === "training") for (const panel of panels) panel.showTraining();
  else for (const panel of panels) panel.showNote("Give three words, and the model looks for the fourth.");
}

function report(error) {
  problem.textContent = error.message;
  problem.hidden = false;
}

function setUpForm(form) {
  const inputs = [...form.querySelectorAll("input")];
  const moveOn = () => {
    const empty = inputs.find((input) => !input.value);
    if (empty) empty.focus();
    else form.requestSubmit();
  };
  for (const input of inputs) offerCompletions(input, moveOn);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const next = address(stateOf(form.id, inputs.map((input) => input.value)));
    if (next === location.hash) render().catch(report);
    else location.hash = next;
  });
}

function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const preferred = () => (system.matches ? "dark" : "light");
  const apply = () => {
    document.documentElement.dataset.theme = localStorage.getItem("wordvane-theme") ?? preferred();
    update(theme, { "aria-pressed": document.documentElement.dataset.theme === "dark" });
  };
  theme.addEventListener("click", () => {
    const chosen = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    if (chosen === preferred()) localStorage.removeItem("wordvane-theme");
    else localStorage.setItem("wordvane-theme", chosen);
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}

function focusQuestion() {
  const input = document.querySelector("form:not([hidden]) input");
  input?.focus();
  input?.select();
}

async function start() {
  const highlight = (word) => panels.forEach((panel) => panel.highlight(word));
  panels = (await ask("models")).map((model) => new Panel(model, highlight));
  document.getElementById("panels").append(...panels.map((panel) => panel.element));
  for (const form of document.forms) setUpForm(form);
  addEventListener("hashchange", () => render().catch(report));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    focusQuestion();
  });
  const rendered = render();
  if (!location.hash) focusQuestion();
  await rendered;
}

start().catch(report);
setUpTheme();
