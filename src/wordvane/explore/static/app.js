// The address after # is the whole state of the page: every action changes it, and `render` follows.

import { offerCompletions } from "./completion.js";
import { address, ask, html, nameOf, update, visible, wordLink } from "./dom.js";
import { Panel } from "./panel.js";

const FIELDS = { neighbours: ["word"], analogy: ["a", "b", "c"], training: [] };

const [status, problem, theme, board] = ["status", "problem", "theme", "panels"].map((id) => document.getElementById(id));
let panels = [];
let shownModels = "";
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

function showModels(models) {
  if (JSON.stringify(models) === shownModels) return;
  shownModels = JSON.stringify(models);
  const highlight = (...spellings) => panels.forEach((panel) => panel.highlight(spellings));
  panels = models.map((model) => new Panel(model, highlight));
  board.replaceChildren(...panels.map((panel) => panel.element));
}

// The sentence about a word that one model lacks. Its suggestions follow when they arrive.
function lacking(place, unknown, consequence, { view, words }) {
  const sentence = html("p", {}, html("bdi", {}, visible(unknown)), ` is not in the vocabulary${consequence}.`);
  const corrected = ({ word }) => stateOf(view, words.map((typed) => (typed.trim() === unknown ? word : typed)));
  const suggest = (spellings) => {
    const links = spellings[place].map((entry) => wordLink(entry, corrected(entry)));
    if (links.length) sentence.append(html("br"), "Did you mean ", ...links.flatMap((link) => [", ", link]).slice(1), "?");
  };
  ask("spellings", unknown).then(suggest, (error) => sentence.isConnected && report(error));
  return sentence;
}

function summary(answers, listed) {
  const [first, second] = answers.map((answer) => answer.found?.slice(0, listed));
  if (first && second) {
    const shared = first.filter(({ twin }) => twin !== null);
    return [html("span", { class: "shared" }), `${shared.length} of ${first.length} words are in both lists`];
  }
  const found = (first ?? second)?.slice(0, 3).map(nameOf);
  return [html("span", { class: "spoken" }, found ? `Found ${found.join(", ")}` : "Not found")];
}

function showAnswers({ panels: answers, listed }, question) {
  status.append(...summary(answers, listed));
  answers.forEach((answer, place) => {
    if (!answer.found) return panels[place].showNote(lacking(place, answer.unknown, "", question));
    const guessed = new Set(answer.asked.filter(({ known }) => !known).map(({ word }) => word));
    const notices = [...guessed].map((word) => lacking(place, word, ", so its vector is a guess from its letters", question));
    panels[place].showAnswer(answer, listed, notices);
  });
}

function setBusy(busy) {
  update(board, { "aria-busy": busy });
  status.replaceChildren(...(busy ? [html("span", { class: "loading", "aria-hidden": true }, "Loading…")] : []));
  problem.hidden = true;
}

async function render() {
  const request = ++latest;
  const { view, words } = readAddress();
  showControls(view, words);
  setBusy(true);
  const wanted = view === "neighbours" || (view === "analogy" && words.every(Boolean));
  try {
    // The models are asked for each time, since the server may have been started again with others.
    const [models, answers] = await Promise.all([ask("models"), wanted && ask("view", ...words.filter(Boolean))]);
    if (request !== latest) return;
    setBusy(false);
    showModels(models);
    if (answers) showAnswers(answers, { view, words });
    else if (view === "training") for (const panel of panels) panel.showTraining();
    else for (const panel of panels) panel.showNote("Give three words, and the model looks for the fourth.");
  } catch (error) {
    if (request !== latest) return;
    setBusy(false);
    showModels([]); // or the last answer would pass for this one
    report(error);
  }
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
    if (next === location.hash) render();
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

function start() {
  for (const form of document.forms) setUpForm(form);
  addEventListener("hashchange", render);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    focusQuestion();
  });
  board.addEventListener("click", (event) => {
    if (event.detail > 1) event.preventDefault(); // a double click's second half would land on the next answer
  });
  render();
  if (!location.hash) focusQuestion();
}

start();
setUpTheme();
