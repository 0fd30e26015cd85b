// A list of completions under a text box, as the ARIA combobox pattern has it.

import { ask, html, titled, update } from "./dom.js";

const FOR_INPUT_METHOD = 229; // Safari marks the key that ends a composition only by this code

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
  let entries = [];
  let active = -1;
  let latest = 0; // an answer to any earlier request is dropped

  function activate(place) {
    active = place;
    [...list.children].forEach((option, at) => update(option, { "aria-selected": at === place }));
    update(input, { "aria-activedescendant": list.children[place]?.id ?? "" });
  }

  function show(found) {
    latest++;
    entries = found;
    const option = (entry, at) => html("li", { id: `${list.id}-${at}`, role: "option" }, ...titled(entry));
    list.replaceChildren(...entries.map(option));
    list.hidden = !entries.length;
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
    input.value = entries[place].word;
    show([]);
    onChoice();
  }

  input.addEventListener("input", refresh);
  input.addEventListener("blur", () => show([]));
  input.form.addEventListener("submit", () => show([]));
  addEventListener("hashchange", () => show([]));
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || event.keyCode === FOR_INPUT_METHOD) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && list.hidden) refresh();
    else if (step) activate(((active + 1 + step + entries.length + 1) % (entries.length + 1)) - 1);
    else if (event.key === "Escape") show([]);
    else if (event.key === "Enter" && active >= 0) choose(active);
    else return;
    event.preventDefault();
  });
  list.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus
  list.addEventListener("click", (event) => {
    const place = [...list.children].indexOf(event.target.closest("li"));
    if (place >= 0) choose(place);
  });
}
