// A map of words that can be moved and zoomed. Labels appear as there is room for them, the most important first.

import { address, html, svg, update, visible } from "./dom.js";

const MARGIN = { share: 0.1, y: 34 };
const LINE = 16;
const GAP = 8;
const MOST_ZOOM = 40;
const LONGEST_LABEL = 28;

function ruler(font) {
  const context = document.createElement("canvas").getContext("2d");
  context.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  return (text) => context.measureText(text).width;
}

const [plainWidth, askedWidth] = ["13px", "700 15px"].map(ruler);

const meet = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
const speck = (x, y, radius) => ({ x: x - radius, y: y - radius, width: 2 * radius, height: 2 * radius });
const between = (from, to, share) => from + (to - from) * share;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function spread(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return values.map((value) => (high > low ? (value - low) / (high - low) - 0.5 : 0));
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
    "aria-label": "Map of words. Arrow keys move it, plus and minus zoom, and 0 resets.",
  });
  #caption = html("figcaption");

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
    this.element = html("figure", { class: "map" }, this.#canvas, html("footer", {}, this.#caption, controls));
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
    this.#marks = points.map(({ word, kind }, place) => {
      const letters = [...visible(word)];
      const name = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : letters.join("");
      const [dot, text] = [svg("circle", { r: kind === "asked" ? 5 : 3 }), svg("text", {}, name)];
      const link = svg("a", { href: address({ word }), class: kind, tabindex: -1 }, dot, text);
      const width = (kind === "asked" ? askedWidth : plainWidth)(name);
      return { word, kind, link, dot, text, u: xs[place], v: ys[place], width };
    });
    this.#arrows = arrows.map(([tail, head]) => [this.#marks[tail], this.#marks[head], svg("path", { class: "arrow" })]);
    this.#canvas.replaceChildren(...this.#arrows.map((arrow) => arrow[2]), ...this.#marks.map(({ link }) => link).reverse());
    this.#caption.textContent = caption;
    this.highlight();
    this.#fit();
  }

  highlight(word) {
    for (const mark of this.#marks) mark.link.classList.toggle("lit", mark.word === word);
    this.#canvas.classList.toggle("dimmed", this.#marks.some((mark) => mark.word === word));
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
    };
    canvas.addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event);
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
    if (other) this.#zoom(apart(event, other) / (apart(before, other) || 1), other);
    else this.#move(event.x - before.x, event.y - before.y);
  }

  #draw() {
    const { width, height } = this.#size;
    const camera = this.#camera;
    camera.x = clamp(camera.x, (-width * camera.zoom) / 2, (width * camera.zoom) / 2);
    camera.y = clamp(camera.y, (-height * camera.zoom) / 2, (height * camera.zoom) / 2);
    for (const mark of this.#marks) {
      mark.x = width / 2 + camera.x + mark.u * width * (1 - 2 * MARGIN.share) * camera.zoom;
      mark.y = height / 2 + camera.y + mark.v * (height - 2 * MARGIN.y) * camera.zoom;
      mark.inSight = meet(speck(mark.x, mark.y, 0), { x: 0, y: 0, width, height });
      update(mark.dot, { cx: mark.x, cy: mark.y });
    }
    for (const [tail, head, path] of this.#arrows) {
      const length = Math.hypot(head.x - tail.x, head.y - tail.y) - 8;
      const angle = (Math.atan2(head.y - tail.y, head.x - tail.x) * 180) / Math.PI;
      const d = length > 16 ? `M8 0H${length}m-8 -4l8 4l-8 4` : "";
      update(path, { d, transform: `translate(${tail.x} ${tail.y}) rotate(${angle})` });
    }
    this.#label(width, height);
  }

  #label(width, height) {
    const dotsOf = (marks) => marks.filter((mark) => mark.inSight).map((mark) => speck(mark.x, mark.y, 3));
    const dots = dotsOf(this.#marks);
    const shafts = this.#arrows.flatMap(([tail, head]) =>
      Array.from({ length: 100 }, (_, at) => speck(between(tail.x, head.x, at / 99), between(tail.y, head.y, at / 99), 1)),
    );
    const taken = [...shafts, ...dotsOf(this.#marks.filter((mark) => mark.kind === "asked"))];
    for (const mark of this.#marks) {
      const [right, left, middle] = [mark.x + GAP, mark.x - GAP - mark.width, mark.x - mark.width / 2];
      const [level, above, below] = [mark.y - LINE / 2, mark.y - LINE - 5, mark.y + 5];
      const corners = [[right, level], [left, level], [middle, above], [middle, below]];
      const boxes = corners.map(([x, y]) => ({ x: x - 2, y, width: mark.width + 4, height: LINE }));
      const inside = boxes.filter(({ x, y }) => x > 0 && y > 0 && x + mark.width + 4 < width && y + LINE < height);
      const free = mark.inSight ? inside.filter((box) => !taken.some((other) => meet(box, other))) : [];
      const clear = free.find((box) => !dots.some((dot) => meet(box, dot)));
      const box = clear ?? (mark.kind === "plain" ? undefined : free[0]);
      if (box) taken.push(box);
      const { x, y } = box ?? inside[0] ?? boxes[0];
      update(mark.text, { x: x + 2, y: y + LINE / 2, class: box || mark.kind === "asked" ? "" : "crowded" });
    }
  }
}
