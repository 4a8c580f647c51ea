// Saving a chart as SVG or PNG, and its numbers as CSV.

import { LETTER_WIDTH, svgChart, svgElement, svgText } from "./charts.js";
import { button, download, downloadCsv, make } from "./dom.js";
import { searchKey } from "./words.js";

/**
 * @typedef {object} Figure
 * @property {string} title
 * @property {string[]} notes lines under the title, so that the figure stands alone
 * @property {(width: number) => SVGElement} draw
 * @property {() => (string | number)[][]} table
 * @property {{name: string, colour: string}[]} [colours] what each of them means
 * @property {string} [file] its name without an ending, if not from the title
 */

const FIGURE_WIDTH = 760;
const FIGURE_MARGIN = 20;
const PIXELS_PER_POINT = 2.5; // about 300 dpi across a page
const LONGEST_LINE = 100; // letters

/**
 * The buttons under a chart.
 * @param {Figure} shown
 */
export function saveButtons(shown) {
  const name = shown.file ?? searchKey(shown.title).replaceAll(" ", "-").slice(0, 80);
  const ways = {
    SVG: () => download(`${name}.svg`, asSvg(shown)),
    PNG: async () => download(`${name}.png`, await asPng(asSvg(shown))),
    CSV: () => downloadCsv(`${name}.csv`, shown.table()),
  };
  const buttons = Object.entries(ways).map(([format, save]) =>
    Object.assign(button(format, save, "plain"), {
      ariaLabel: `Download ${format}: ${shown.title}`,
    }),
  );
  return make("p", "saving", "Download", buttons);
}

/**
 * Dark on white, whatever the page's colours.
 * @param {Figure} shown
 */
function asSvg({ title, notes, draw, colours = [] }) {
  const chart = draw(FIGURE_WIDTH);
  const wrapped = new RegExp(`\\S.{0,${LONGEST_LINE}}(?=\\s|$)|\\S+`, "g");
  const lines = notes.flatMap((note) => note.match(wrapped) ?? []);
  let x = 0;
  let y = 50 + 17 * lines.length + 6;
  const swatches = colours.flatMap(({ name, colour }) => {
    const room = 30 + LETTER_WIDTH * name.length;
    if (x && x + room > FIGURE_WIDTH) {
      x = 0;
      y += 18;
    }
    const left = FIGURE_MARGIN + x;
    x += room;
    return [
      svgElement("rect", { x: left, y: y - 10, width: 11, height: 11, fill: colour }),
      svgText(left + 16, y, name),
    ];
  });
  const start = y + (colours.length ? 14 : -6);
  const width = FIGURE_WIDTH + 2 * FIGURE_MARGIN;
  const height = start + Number(chart.getAttribute("height")) + FIGURE_MARGIN;
  const whole = svgChart(
    width,
    height,
    title,
    svgElement("rect", { width, height, fill: "#fff" }),
    svgElement(
      "text",
      {
        x: FIGURE_MARGIN,
        y: 30,
        "font-size": Math.min(17, 1300 / title.length),
        "font-weight": 600,
      },
      title,
    ),
    svgElement(
      "g",
      { fill: "#5a6472" },
      lines.map((line, index) => svgText(FIGURE_MARGIN, 50 + 17 * index, line)),
    ),
    swatches,
    svgElement("g", { transform: `translate(${FIGURE_MARGIN} ${start})` }, chart),
  );
  whole.setAttribute("color", "#1d2530");
  whole.setAttribute("viewBox", `0 0 ${width} ${height}`);
  // XML can hold neither control characters nor these two.
  const text = new XMLSerializer().serializeToString(whole).replace(/[\p{Cc}\ufffe\uffff]/gu, " ");
  return new Blob([text], { type: "image/svg+xml" });
}

/** @param {Blob} svg */
async function asPng(svg) {
  const image = make("img", { src: URL.createObjectURL(svg) });
  await image.decode();
  const canvas = new OffscreenCanvas(
    PIXELS_PER_POINT * image.width,
    PIXELS_PER_POINT * image.height,
  );
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}
