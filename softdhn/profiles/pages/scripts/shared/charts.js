// Charts as SVG. They carry their own style, so that they look the same once they are saved.

import { fill, make } from "./dom.js";
import { formatNumber } from "./words.js";

/**
 * @typedef {object} Line
 * @property {string} name
 * @property {string} colour
 * @property {number[]} values
 * @property {number[]} [lows] with `highs`, a band around the line
 * @property {number[]} [highs]
 *
 * @typedef {object} Lines
 * @property {string} label what the chart shows, for those who cannot see it
 * @property {number[]} steps along the bottom, rising
 * @property {Line[]} lines
 * @property {(value: number) => string} format
 * @property {number} [top] of the scale, which otherwise fits the values
 * @property {boolean} [isLastOpen] the last step is unfinished, and is drawn dashed
 *
 * @typedef {{label: string, steps: number[], layers: Line[]}} Columns each layer on top of the last
 *
 * @typedef {{name: string, colour: string, solid: number, total: number, text: string}} Bar
 */

const FONT = { "font-family": "Inter, system-ui, Arial, sans-serif", "font-size": 12 };
export const LETTER_WIDTH = 6.8; // of that font, on average
const ROW_HEIGHT = 26;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string | (Node | string)[])} children
 */
export function svgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children.flat()) element.append(child);
  return element;
}

/**
 * @param {number} width
 * @param {number} height
 * @param {string} label
 * @param {...(Node | Node[])} children
 */
export const svgChart = (width, height, label, ...children) =>
  svgElement(
    "svg",
    { width, height, role: "img", "aria-label": label, fill: "currentColor", ...FONT },
    ...children,
  );

/**
 * @param {number} x
 * @param {number} y
 * @param {string} text
 * @param {string} [anchor]
 */
export const svgText = (x, y, text, anchor = "start") =>
  svgElement("text", { x, y, "text-anchor": anchor }, text);

/**
 * Round numbers from `low` to `high`, at most about `count`.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 * @param {number} [finest]
 */
function ticks(low, high, count, finest = 0) {
  const rough = Math.max((high - low) / count, finest) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / gap);
  return Array.from(
    { length: Math.floor(high / gap + 1e-9) - first + 1 },
    (_, n) => (first + n) * gap,
  );
}

/**
 * The scales of a chart, and their lines and numbers.
 * @param {number[]} steps
 * @param {number} highest
 * @param {(value: number) => string} format
 * @param {number} width
 * @param {number} height
 * @param {boolean} [areColumns] each step needs room at its sides, and the values are counts
 */
function axes(steps, highest, format, width, height, areColumns) {
  const left = 42;
  const right = width - 16;
  const above = 10;
  const below = height - 22;
  const first = steps[0];
  const last = steps[steps.length - 1];
  const margin = areColumns || first === last ? 0.5 : 0;
  const stepWidth = (right - left) / (last - first + 2 * margin);
  const x = (/** @type {number} */ step) => left + stepWidth * (step - first + margin);
  const y = (/** @type {number} */ value) => below - ((below - above) * value) / highest;
  const levels = ticks(0, highest, height / 36, areColumns || highest > 2 ? 1 : 0.01).flatMap(
    (value) => [
      svgElement("line", {
        x1: left,
        x2: right,
        y1: y(value),
        y2: y(value),
        stroke: "currentColor",
        opacity: 0.15,
      }),
      svgText(left - 7, y(value) + 4, format(value), "end"),
    ],
  );
  const marks = ticks(first, last, width / 60, 1).map((step) =>
    svgText(x(step), height - 5, String(step), "middle"),
  );
  return { x, y, stepWidth, grid: [...levels, ...marks] };
}

/**
 * @param {Lines} chart
 * @param {number} width
 * @param {number} height
 */
export function lineChart({ label, steps, lines, format, top, isLastOpen }, width, height) {
  const highest =
    top ?? 1.05 * Math.max(0.01, ...lines.flatMap((line) => line.highs ?? line.values));
  const { x, y, grid } = axes(steps, highest, format, width, height);
  const points = (/** @type {number[]} */ values) =>
    values.map((value, index) => `${x(steps[index]).toFixed(1)},${y(value).toFixed(1)}`);

  /** @param {Line} line */
  function drawLine({ name, colour, values, lows, highs }) {
    const path = points(values);
    const stroke = { fill: "none", stroke: colour, "stroke-width": 2 };
    const band = lows && highs ? [...points(highs), ...points(lows).reverse()] : [];
    const dots = values.map((value, index) => {
      const range = lows && highs ? ` (${format(lows[index])} to ${format(highs[index])})` : "";
      const dot = {
        cx: x(steps[index]),
        cy: y(value),
        r: 2.5,
        fill: colour,
        stroke: "transparent",
        "stroke-width": 10,
      };
      const tip = svgElement("title", {}, `${name}, ${steps[index]}: ${format(value)}${range}`);
      return svgElement(
        "circle",
        { ...dot, "fill-opacity": Number(steps.length <= width / 20) },
        tip,
      );
    });
    return [
      svgElement("polygon", { points: band.join(" "), fill: colour, opacity: 0.16 }),
      svgElement("polyline", {
        points: path.slice(0, isLastOpen ? -1 : undefined).join(" "),
        ...stroke,
      }),
      svgElement("polyline", {
        points: isLastOpen ? path.slice(-2).join(" ") : "",
        ...stroke,
        "stroke-dasharray": "3 4",
      }),
      ...dots,
    ];
  }
  return svgChart(width, height, label, grid, lines.flatMap(drawLine));
}

/**
 * @param {Columns} chart
 * @param {number} width
 * @param {number} height
 */
export function columnChart({ label, steps, layers }, width, height) {
  const totals = steps.map((_, index) =>
    layers.reduce((total, { values }) => total + values[index], 0),
  );
  const { x, y, stepWidth, grid } = axes(
    steps,
    Math.max(1, ...totals.map(Math.round)),
    formatNumber,
    width,
    height,
    true,
  );
  const breadth = Math.min(0.76 * stepWidth, 44);
  const columns = steps.flatMap((step, index) => {
    let base = 0;
    return layers.flatMap(({ name, colour, values }) => {
      const bottom = y(base);
      base += values[index];
      const top = y(base);
      const box = {
        x: x(step) - breadth / 2,
        y: top,
        width: breadth,
        height: bottom - top,
        fill: colour,
      };
      return values[index]
        ? [
            svgElement(
              "rect",
              box,
              svgElement("title", {}, `${name}, ${step}: ${formatNumber(values[index], 1)}`),
            ),
          ]
        : [];
    });
  });
  return svgChart(width, height, label, grid, columns);
}

/**
 * A chart that follows the width of its place in the page.
 * @param {(width: number, height: number) => SVGElement} draw
 * @param {number} height
 */
export function fittedChart(draw, height) {
  const frame = make("div", "chart");
  frame.style.height = `${height}px`;
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width) fill(frame, draw(Math.floor(contentRect.width), height));
  }).observe(frame);
  return frame;
}

/** @type {Map<string, string>} */
const classColours = new Map();

/**
 * The colour of a class such as "tint-0", for a drawing.
 * @param {string} className
 */
export function colourOf(className) {
  if (!classColours.has(className)) {
    const probe = document.body.appendChild(make("i", className));
    classColours.set(className, getComputedStyle(probe).getPropertyValue("--tint").trim());
    probe.remove();
  }
  return classColours.get(className) ?? "";
}

/**
 * A list of bars for a report: solid as far as it is known, and pale from there.
 * @param {string} label
 * @param {Bar[]} bars
 * @param {number} width
 */
export function barChart(label, bars, width) {
  const names = bars.map(({ name }) => (name.length > 48 ? `${name.slice(0, 47)}…` : name));
  const room = (/** @type {string[]} */ texts) =>
    12 + LETTER_WIDTH * Math.max(0, ...texts.map((text) => text.length));
  const left = room(names);
  const scale =
    (width - left - room(bars.map(({ text }) => text))) /
    Math.max(1e-9, ...bars.map(({ total }) => total));
  const rows = bars.flatMap(({ colour, solid, total, text }, index) => {
    const box = { x: left, y: index * ROW_HEIGHT + 4, height: 16, fill: colour };
    return [
      svgText(left - 8, box.y + 12, names[index], "end"),
      svgElement("rect", { ...box, width: total * scale, opacity: 0.4 }),
      svgElement("rect", { ...box, width: Math.min(solid, total) * scale }),
      svgText(left + total * scale + 6, box.y + 12, text),
    ];
  });
  return svgChart(width, bars.length * ROW_HEIGHT, label, rows);
}
