// A model's settings and its loss curve.

import { html, svg } from "./dom.js";

const [WIDTH, HEIGHT] = [560, 280];
const PLOT = { left: 58, right: WIDTH - 20, top: 14, bottom: HEIGHT - 44 };

const short = (number) => String(Number(number.toPrecision(4)));

function setting(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") return Number.isInteger(value) ? value.toLocaleString("en") : short(value);
  return typeof value === "string" ? value : JSON.stringify(value);
}

// About five round numbers that span low to high.
function ticks(low, high, finest = 0) {
  const rough = Math.max((high - low || Math.abs(high) / 10 || 1) / 5, finest);
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
  const [first, last] = high > low ? [Math.floor(low / step), Math.ceil(high / step)] : [-1, 1].map((side) => Math.round(low / step) + side);
  return Array.from({ length: last - first + 1 }, (_, place) => Number(((first + place) * step).toPrecision(12)));
}

function lossChart(losses) {
  const levels = ticks(Math.min(...losses), Math.max(...losses));
  const epochs = ticks(1, losses.length, 1).filter((epoch) => epoch >= 1 && epoch <= losses.length);
  const x = (epoch) => PLOT.left + ((epoch - 0.5) / losses.length) * (PLOT.right - PLOT.left);
  const y = (loss) => PLOT.bottom - ((loss - levels[0]) / (levels.at(-1) - levels[0])) * (PLOT.bottom - PLOT.top);
  const summary = `Mean loss: ${short(losses[0])} in the first epoch, ${short(losses.at(-1))} in the last.`;
  const dot = (loss, at) =>
    svg("circle", { cx: x(at + 1), cy: y(loss), r: 3.5 }, svg("title", {}, `Epoch ${at + 1}: ${short(loss)}`));
  const chart = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Loss by epoch" },
    ...levels.flatMap((level) => [
      svg("line", { x1: PLOT.left, x2: PLOT.right, y1: y(level), y2: y(level) }),
      svg("text", { x: PLOT.left - 8, y: y(level) + 4, "text-anchor": "end" }, level),
    ]),
    ...epochs.map((epoch) => svg("text", { x: x(epoch), y: PLOT.bottom + 20, "text-anchor": "middle" }, epoch)),
    svg("text", { x: (PLOT.left + PLOT.right) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "Epoch"),
    svg("polyline", { points: losses.map((loss, at) => [x(at + 1), y(loss)]).join(" ") }),
    ...(losses.length <= 60 ? losses.map(dot) : []),
  );
  return html("figure", { class: "loss" }, chart, html("figcaption", {}, summary));
}

export function trainingView({ losses, ...settings }) {
  const rows = Object.entries(settings)
    .filter(([, value]) => value !== null)
    .flatMap(([name, value]) => [html("dt", {}, name.replaceAll("_", " ")), html("dd", {}, setting(value))]);
  const note = losses?.length ? `${short(losses[0])} in the only epoch.` : "These vectors have no loss history.";
  const curve = losses?.length > 1 ? lossChart(losses) : html("p", {}, note);
  return html(
    "div",
    { class: "training" },
    html("div", {}, html("h3", {}, "Loss"), curve),
    html("div", {}, html("h3", {}, "Settings"), html("dl", {}, ...rows)),
  );
}
