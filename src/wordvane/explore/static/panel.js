// One model's part of the page.

import { html, nameOf, titled, visible, wordLink } from "./dom.js";
import { WordMap } from "./map.js";
import { trainingView } from "./training.js";

const number = (value) => value.toLocaleString("en");

// Without counts, nothing says that the first words are the commonest.
const selection = ({ asked, found }) => (asked.length ? "nearest" : found[0].count === null ? "first" : "commonest");

function heading(answer) {
  const [first, second, third] = answer.asked;
  const quoted = (point) => html("bdi", {}, ...titled(point));
  if (!first) return [selection(answer) === "first" ? "First words" : "Commonest words"];
  return second ? [quoted(third), " is to"] : ["Nearest to ", quoted(first)];
}

function caption(answer, arrows) {
  const { asked, found, variance } = answer;
  if (!arrows.length) {
    return [`${found.length} ${selection(answer)} words. PCA keeps ${Math.round(100 * variance)}% of their variance.`];
  }
  const named = (place) => html("bdi", {}, nameOf([...asked, ...found][place]));
  const key = ([tail, head], at) => [at ? "Solid: " : "Dashed: ", named(tail), " → ", named(head), ". "];
  return [...arrows.flatMap(key), "Seen along their mean."];
}

export class Panel {
  #map = new WordMap();
  #ranking = html("div", { class: "ranking" });
  #notice = html("div", { class: "notice", "aria-live": "polite" });
  #answer = html("div", { class: "answer" }, this.#notice, this.#ranking, this.#map.element);

  constructor({ name, facts }, onPoint) {
    this.facts = facts;
    const summary = [facts.method, `${number(facts.words)} words`, `${number(facts.dim)} dimensions`].filter(Boolean);
    const header = html("header", {}, html("h2", {}, visible(name)), html("p", {}, summary.join(" · ")));
    this.element = html("section", { class: "panel", "aria-label": name }, header, html("div"));
    for (const start of ["pointerover", "focusin"]) {
      this.#ranking.addEventListener(start, (event) => {
        const { word, twin } = event.target.closest("li")?.dataset ?? {};
        onPoint(word, twin);
      });
    }
    for (const end of ["pointerleave", "focusout"]) this.#ranking.addEventListener(end, () => onPoint());
  }

  #setBody(body) {
    if (this.element.lastChild !== body) this.element.lastChild.replaceWith(body);
    this.element.classList.toggle("answered", body === this.#answer);
  }

  highlight(spellings) {
    this.#map.highlight(spellings);
  }

  showNote(content) {
    this.#setBody(html("div", { class: "note" }, content));
  }

  showTraining() {
    this.#setBody(trainingView(this.facts));
  }

  showAnswer(answer, listed, notices) {
    const { asked, found } = answer;
    const rows = found.slice(0, listed).map((point) => {
      const { word, score, count, twin } = point;
      const figure = score?.toFixed(3) ?? (count === null ? "" : number(count));
      const row = html("li", { "data-word": word }, wordLink(point));
      if (twin !== null) {
        row.dataset.twin = twin;
        row.append(html("span", { class: "shared", role: "img", "aria-label": "in both lists" }));
      }
      row.append(html("span", { class: "score" }, figure));
      row.title = nameOf(point) + (count === null ? "" : `: ${number(count)} times in the corpus`);
      row.style.setProperty("--share", Math.max(score ?? count / (found[0].count || 1), 0));
      return row;
    });
    const column = asked.length ? "cosine" : found[0].count === null ? "" : "count";
    const title = html("h3", { tabindex: -1 }, html("span", {}, ...heading(answer)), html("small", {}, column));
    const hadFocus = this.element.contains(document.activeElement) && !this.#map.element.contains(document.activeElement);
    this.#ranking.replaceChildren(title, html("ol", {}, ...rows));
    this.#notice.replaceChildren(...notices);
    this.#setBody(this.#answer);
    if (hadFocus) title.focus({ preventScroll: true }); // or the next Tab would start again from the top

    const analogy = asked.length > 1;
    const kind = (place) => (analogy && place === 0 ? "asked" : asked.length && place < listed ? "listed" : "plain");
    const points = [
      ...asked.map((point) => ({ ...point, kind: "asked" })),
      ...found.map((point, place) => ({ ...point, kind: kind(place) })),
    ];
    const arrows = analogy ? [[0, 1], [2, 3]].filter(([, head]) => head < points.length) : [];
    this.#map.show(points, arrows, caption(answer, arrows));
  }
}
