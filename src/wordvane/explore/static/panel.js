// One model's part of the page.

import { html, visible, wordLink } from "./dom.js";
import { WordMap } from "./map.js";
import { trainingView } from "./training.js";

const number = (value) => value.toLocaleString("en");

function heading([first, second, third]) {
  const quoted = (point) => html("bdi", {}, visible(point.word));
  if (!first) return ["Commonest words"];
  return second ? [quoted(third), " is to"] : ["Nearest to ", quoted(first)];
}

function caption({ asked, found, variance }) {
  if (asked.some((point) => !point.known)) return "Outside the vocabulary, so built from character n-grams.";
  if (asked.length > 1) return "Seen along the mean of the two arrows.";
  const which = `${found.length} ${asked.length ? "nearest" : "commonest"} words`;
  return `${which}. PCA keeps ${Math.round(100 * variance)}% of their variance.`;
}

export class Panel {
  #map = new WordMap();
  #ranking = html("div", { class: "ranking" });
  #answer = html("div", { class: "answer" }, this.#ranking, this.#map.element);

  constructor({ name, facts }, onPoint) {
    this.facts = facts;
    const summary = [facts.method, `${number(facts.words)} words`, `${number(facts.dim)} dimensions`].filter(Boolean);
    const header = html("header", {}, html("h2", {}, visible(name)), html("p", {}, summary.join(" · ")));
    this.element = html("section", { class: "panel", "aria-label": name }, header, html("div"));
    for (const start of ["pointerover", "focusin"]) {
      this.#ranking.addEventListener(start, (event) => onPoint(event.target.closest("li")?.dataset.word));
    }
    for (const end of ["pointerleave", "focusout"]) this.#ranking.addEventListener(end, () => onPoint());
  }

  #setBody(body) {
    if (this.element.lastChild !== body) this.element.lastChild.replaceWith(body);
    this.element.classList.toggle("answered", body === this.#answer);
  }

  highlight(word) {
    this.#map.highlight(word);
  }

  showNote(...content) {
    const note = html("p", { class: "note" }, ...content);
    this.#setBody(note);
    return note;
  }

  showTraining() {
    this.#setBody(trainingView(this.facts));
  }

  // `shared` holds the words that the other model lists too.
  showAnswer(answer, listed, shared) {
    const { asked, found } = answer;
    const rows = found.slice(0, listed).map(({ word, score, count }) => {
      const figure = score?.toFixed(3) ?? (count === null ? "" : number(count));
      const row = html("li", { "data-word": word }, wordLink(word));
      if (shared.has(word)) row.append(html("span", { class: "shared", role: "img", "aria-label": "in both lists" }));
      row.append(html("span", { class: "score" }, figure));
      row.title = count === null ? word : `${word}: ${number(count)} times in the corpus`;
      row.style.setProperty("--share", Math.max(score ?? count / (found[0].count || 1), 0));
      return row;
    });
    const column = asked.length ? "cosine" : found[0].count === null ? "" : "count";
    const title = html("h3", { tabindex: -1 }, html("span", {}, ...heading(asked)), html("small", {}, column));
    const hadFocus = this.#ranking.contains(document.activeElement);
    this.#ranking.replaceChildren(title, html("ol", {}, ...rows));
    this.#setBody(this.#answer);
    if (hadFocus) title.focus({ preventScroll: true }); // or the next Tab would start again from the top

    const analogy = asked.length > 1;
    const kind = (place) => (analogy && place === 0 ? "asked" : asked.length && place < listed ? "listed" : "plain");
    const points = [
      ...asked.map((point) => ({ ...point, kind: "asked" })),
      ...found.map((point, place) => ({ ...point, kind: kind(place) })),
    ];
    const arrows = analogy ? [[0, 1], [2, 3]].filter(([, head]) => head < points.length) : [];
    this.#map.show(points, arrows, caption(answer));
  }
}
