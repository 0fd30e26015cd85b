// A list of completions under a text box, as the ARIA combobox pattern has it.

import { ask, html, update, visible } from "./dom.js";

export function offerCompletions(input, onChoice) {
  const list = html("ul", { id: `${input.name}-options`, role: "listbox", "aria-label": "Completions", hidden: "" });
  update(input, {
    role: "combobox",
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    "aria-expanded": false,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
    maxlength: 1000,
    dir: "auto",
  });
  input.parentElement.append(list);
  let words = [];
  let active = -1;
  let latest = 0; // an answer to any earlier request is dropped

  function activate(place) {
    active = place;
    [...list.children].forEach((option, at) => update(option, { "aria-selected": at === place }));
    update(input, { "aria-activedescendant": list.children[place]?.id ?? "" });
  }

  function show(found) {
    latest++;
    words = found;
    const option = (word, at) => html("li", { id: `${list.id}-${at}`, role: "option" }, visible(word));
    list.replaceChildren(...words.map(option));
    list.hidden = !words.length;
    update(input, { "aria-expanded": !list.hidden });
    activate(-1);
  }

  async function refresh() {
    const request = ++latest;
    activate(-1);
    const found = await ask("complete", input.value).catch(() => []);
    if (request === latest) show(found);
  }

  function choose(place) {
    input.value = words[place];
    show([]);
    onChoice();
  }

  input.addEventListener("input", refresh);
  input.addEventListener("blur", () => show([]));
  input.form.addEventListener("submit", () => show([]));
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && list.hidden) refresh();
    else if (step) activate(((active + 1 + step + words.length + 1) % (words.length + 1)) - 1);
    else if (event.key === "Escape") show([]);
    else if (event.key === "Enter" && active >= 0) choose(active);
    else return;
    event.preventDefault();
  });
  list.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus
  list.addEventListener("click", (event) => {
    const place = [...list.children].indexOf(event.target);
    if (place >= 0) choose(place);
  });
}
