// A map of words that can be moved and zoomed. Labels appear as there is room for them, the most important first.

import { address, html, nameOf, svg, update } from "./dom.js";
import { clamp, LINE, meet, placeLabels, speck } from "./labels.js";

const MARGIN = { share: 0.1, y: 34 };
const MOST_ZOOM = 40;
const LONGEST_LABEL = 28;
const HINTS = {
  mouse: "Drag to move. Hold Ctrl and scroll to zoom.",
  touch: "Move and zoom with two fingers.",
  keys: "Space goes through the words. Enter selects.",
};

function ruler(font) {
  const context = document.createElement("canvas").getContext("2d");
  context.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return (text) => context.measureText(text).width;
}

const [plainWidth, askedWidth] = ["13px", "700 15px"].map(ruler);

function spread(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return values.map((value) => (high > low ? (value - low) / (high - low) - 0.5 : 0));
}

// Long ids often differ only at their ends, so they lose their middle. A title loses its end.
function shortened(point) {
  const letters = [...nameOf(point)];
  const kept = point.title ? 0 : 8;
  if (letters.length > LONGEST_LABEL) letters.splice(LONGEST_LABEL - 1 - kept, letters.length - LONGEST_LABEL + 1, "…");
  return letters.join("");
}

export class WordMap {
  #marks = [];
  #arrows = [];
  #camera = { x: 0, y: 0, zoom: 1 };
  #size = { width: 0, height: 0 }; // remembered, since asking would lay out every label an extra time
  #pointers = new Map();
  #travel = 0;
  #canvas = svg("svg", {
    tabindex: 0,
    role: "application",
    "aria-label": `Map of words. ${HINTS.keys} Arrow keys move it, plus and minus zoom, and 0 resets.`,
  });
  #caption = html("p", { class: "caption" });

  constructor() {
    const button = (text, name, action) => {
      const element = html("button", { type: "button", "aria-label": name, title: name }, text);
      element.addEventListener("click", action);
      return element;
    };
    const controls = html(
      "div",
      { class: "controls" },
      button("−", "Zoom out", () => this.#zoom(1 / 1.5)),
      button("+", "Zoom in", () => this.#zoom(1.5)),
      button("Fit", "Fit all words", () => this.#fit()),
    );
    const hints = Object.entries(HINTS).map(([kind, text]) => html("p", { class: `hint ${kind}`, "aria-hidden": true }, text));
    this.element = html("figure", { class: "map" }, this.#canvas, html("footer", {}, this.#caption, controls, ...hints));
    const resized = ([{ contentRect }]) => {
      this.#size = contentRect;
      this.#draw();
    };
    new ResizeObserver(resized).observe(this.#canvas);
    this.#listen();
  }

  // Each point has a word, x, y and a kind, and each arrow is two places in `points`.
  show(points, arrows, caption) {
    const [xs, ys] = [spread(points.map((point) => point.x)), spread(points.map((point) => -point.y))];
    const hadFocus = this.#canvas.contains(document.activeElement);
    this.#marks = points.map((point, place) => {
      const { word, kind } = point;
      const name = shortened(point);
      const [leader, dot, text] = [svg("path"), svg("circle", { r: kind === "asked" ? 5 : 3 }), svg("text", {}, name)];
      const link = svg("a", { href: address({ word }), class: kind, tabindex: -1, "aria-label": nameOf(point) }, leader, dot, text);
      const width = (kind === "asked" ? askedWidth : plainWidth)(name);
      return { word, kind, link, leader, dot, text, u: xs[place], v: ys[place], width };
    });
    this.#arrows = arrows.map(([tail, head]) => [this.#marks[tail], this.#marks[head], svg("path", { class: "arrow" })]);
    // The first arrow and its words have a style of their own, so that the eye keeps to each arrow where they cross.
    for (const end of this.#arrows[0] ?? []) (end.link ?? end).classList.add("given");
    this.#canvas.replaceChildren(...this.#arrows.map((arrow) => arrow[2]), ...this.#marks.map(({ link }) => link).reverse());
    if (hadFocus) this.#canvas.focus({ preventScroll: true });
    this.#caption.replaceChildren(...caption);
    this.highlight([]);
    this.#fit();
  }

  // Lights the first of a word's spellings that is on this map.
  highlight(spellings) {
    const lit = spellings.map((word) => this.#marks.find((mark) => mark.word === word)).find(Boolean);
    for (const mark of this.#marks) mark.link.classList.toggle("lit", mark === lit);
    this.#canvas.classList.toggle("dimmed", Boolean(lit));
  }

  // Focuses the next word, or the previous one, and brings it into sight.
  #step(by) {
    const from = this.#marks.findIndex(({ link }) => link === document.activeElement);
    const mark = this.#marks.at((from < 0 ? Math.min(by, 0) : from + by) % this.#marks.length);
    if (!mark.inSight) this.#move(this.#size.width / 2 - mark.x, this.#size.height / 2 - mark.y);
    mark.link.focus({ preventScroll: true });
  }

  #fit() {
    this.#camera = { x: 0, y: 0, zoom: 1 };
    this.#draw();
  }

  #move(dx, dy) {
    this.#camera.x += dx;
    this.#camera.y += dy;
    this.#draw();
  }

  // The spot that stays still is the pointer's; or the selected word's, if it is in sight; or the centre.
  #zoom(factor, pointer) {
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    const selected = this.#marks.find((mark) => mark.kind === "asked" && mark.inSight);
    const spot = pointer ? { x: pointer.x - left, y: pointer.y - top } : (selected ?? { x: width / 2, y: height / 2 });
    const camera = this.#camera;
    const change = clamp(camera.zoom * factor, 1, MOST_ZOOM) / camera.zoom;
    camera.zoom *= change;
    this.#move((camera.x + width / 2 - spot.x) * (change - 1), (camera.y + height / 2 - spot.y) * (change - 1));
  }

  #listen() {
    const canvas = this.#canvas;
    const keys = {
      ArrowLeft: () => this.#move(48, 0),
      ArrowRight: () => this.#move(-48, 0),
      ArrowUp: () => this.#move(0, 48),
      ArrowDown: () => this.#move(0, -48),
      "+": () => this.#zoom(1.5),
      "=": () => this.#zoom(1.5),
      "-": () => this.#zoom(1 / 1.5),
      0: () => this.#fit(),
      " ": (event) => this.#step(event.shiftKey ? -1 : 1),
    };
    canvas.addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key](event);
    });
    // The bare wheel and a single finger scroll the page. A touchpad reports a pinch as the wheel with Ctrl.
    canvas.addEventListener("touchmove", (event) => event.touches.length > 1 && event.cancelable && event.preventDefault());
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.#zoom(Math.exp(clamp(-event.deltaY * (event.deltaMode ? 0.1 : 0.01), -0.3, 0.3)), event);
    });
    canvas.addEventListener("pointerdown", (event) => {
      this.#travel = 0;
      if (event.button === 0) this.#pointers.set(event.pointerId, event);
    });
    addEventListener("pointermove", (event) => this.#drag(event));
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => this.#pointers.delete(event.pointerId));
    canvas.addEventListener("dragstart", (event) => event.preventDefault());
    canvas.addEventListener("click", (event) => {
      if (this.#travel > 5) event.preventDefault(); // a drag that began on a word does not select it
    });
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    this.#pointers.set(event.pointerId, event);
    const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    const other = [...this.#pointers.values()].find((pointer) => pointer !== event);
    this.#travel += apart(event, before);
    if (other) {
      this.#move((event.x - before.x) / 2, (event.y - before.y) / 2);
      const middle = { x: (event.x + other.x) / 2, y: (event.y + other.y) / 2 };
      this.#zoom(apart(event, other) / (apart(before, other) || 1), middle);
    } else if (event.pointerType !== "touch") this.#move(event.x - before.x, event.y - before.y);
  }

  #draw() {
    const { width, height } = this.#size;
    const camera = this.#camera;
    camera.x = clamp(camera.x, (-width * camera.zoom) / 2, (width * camera.zoom) / 2);
    camera.y = clamp(camera.y, (-height * camera.zoom) / 2, (height * camera.zoom) / 2);
    for (const mark of this.#marks) {
      mark.x = width / 2 + camera.x + mark.u * width * (1 - 2 * MARGIN.share) * camera.zoom;
      mark.y = height / 2 + camera.y + mark.v * (height - 2 * MARGIN.y) * camera.zoom;
      mark.inSight = meet(speck(mark, 0), { x: 0, y: 0, width, height });
      update(mark.dot, { cx: mark.x, cy: mark.y });
    }
    for (const [tail, head, path] of this.#arrows) {
      const length = Math.hypot(head.x - tail.x, head.y - tail.y) - 8;
      const angle = (Math.atan2(head.y - tail.y, head.x - tail.x) * 180) / Math.PI;
      const d = length > 16 ? `M8 0H${length}m-8 -4l8 4l-8 4` : "";
      update(path, { d, transform: `translate(${tail.x} ${tail.y}) rotate(${angle})` });
    }
    placeLabels(this.#marks, this.#arrows, this.#size).forEach(({ x, y, leader, crowded }, place) => {
      const mark = this.#marks[place];
      update(mark.text, { x: x + 2, y: y + LINE / 2, class: crowded && mark.kind !== "asked" ? "crowded" : "" });
      update(mark.leader, { d: leader ? `M${mark.x} ${mark.y}L${leader.x} ${leader.y}` : "" });
    });
  }
}
