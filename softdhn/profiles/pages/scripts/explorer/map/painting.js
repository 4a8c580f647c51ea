// Drawing the map's points and names, on a canvas or for a file.

import { colourOf, LETTER_WIDTH, svgChart, svgElement } from "../../shared/charts.js";
import { sum, WHOLE } from "../data.js";
import { clamp, scalesOf } from "./camera.js";

/**
 * @typedef {import("./points.js").Points} Points
 * @typedef {{point: number[], x: number[], y: number[]}} Visible
 *
 * @typedef {object} Caption
 * @property {string} text
 * @property {number} x of its middle
 * @property {number} y of its baseline
 * @property {number} [named] the index of its point among those in sight; a topic has none
 */

const MOST_DISCS = 2500; // with more in sight, points are set as pixels, which is far quicker
const MOST_NAMES = 40;
const MOST_TOPIC_NAMES = 20;
const CELL = 24; // pixels; a topic's name is placed on a grid of these
const FEWEST_UNDER_NAME = 3; // of a topic's points
const LINE = 18; // pixels that a caption takes
const LONGEST_CAPTION = 36;

/**
 * Those in sight, in pixels.
 * @param {Points} points
 * @param {import("./camera.js").Camera} camera
 * @param {number} width
 * @param {number} height
 * @param {number} only a group, or -1
 */
export function visiblePoints({ xy, groupOf }, camera, width, height, only) {
  const [across, down] = scalesOf(camera, width, height);
  /** @type {Visible} */
  const seen = { point: [], x: [], y: [] };
  for (let point = 0; point < groupOf.length; point++) {
    const x = (xy[2 * point] / WHOLE - camera.x) * across + width / 2;
    const y = (xy[2 * point + 1] / WHOLE - camera.y) * down + height / 2;
    if (x < 0 || y < 0 || x >= width || y >= height || (only >= 0 && groupOf[point] !== only))
      continue;
    seen.point.push(point);
    seen.x.push(x);
    seen.y.push(y);
  }
  return seen;
}

/**
 * @param {Points} points
 * @param {Visible} seen
 * @param {number} index
 * @param {number} area
 */
const radiusOf = ({ weight }, seen, index, area) =>
  clamp(Math.sqrt(area / seen.point.length) / 8, 1.1, 4) *
  Math.min(weight(seen.point[index]) ** 0.3, 2.6);

/** @param {string} name */
const shortened = (name) =>
  name.length > LONGEST_CAPTION ? `${name.slice(0, LONGEST_CAPTION - 1)}…` : name;

/** @param {string} text */
const halfWidth = (text) => 0.56 * LETTER_WIDTH * text.length + 3;

/**
 * The index of the point whose printed name is at this pixel, if any is.
 * @param {Caption[]} captions
 * @param {number} left
 * @param {number} top
 */
export const namedAt = (captions, left, top) =>
  captions.find(
    ({ text, x, y }) => Math.abs(left - x) <= halfWidth(text) && top > y + 4 - LINE && top <= y + 4,
  )?.named;

/**
 * The names of the most notable points, or else of the topics, as far as they have room.
 * @param {Points} points
 * @param {Visible} seen
 * @param {number} width
 * @param {number} height
 * @param {boolean} withNames
 */
export function captionsOf(points, seen, width, height, withNames) {
  /** @type {Caption[]} */
  const placed = [];
  /** @param {Caption} caption */
  function hasRoom({ text, x, y }) {
    const half = halfWidth(text);
    const isClearOf = (/** @type {Caption} */ other) =>
      Math.abs(other.y - y) > LINE || Math.abs(other.x - x) > half + halfWidth(other.text);
    return y > 12 && x >= half && x <= width - half && placed.every(isClearOf);
  }
  if (withNames) {
    const tried = Math.min(seen.point.length, 10 * MOST_NAMES);
    for (let named = 0; named < tried && placed.length < MOST_NAMES; named++) {
      const text = shortened(points.names[seen.point[named]]);
      const caption = { text, x: seen.x[named], y: seen.y[named] - 9, named };
      if (hasRoom(caption)) placed.push(caption);
    }
  } else {
    for (const spots of spotsOfGroups(points, seen, width, height)) {
      const best = spots.find(hasRoom);
      if (best) placed.push(best);
    }
  }
  return placed;
}

/**
 * For each of the largest groups, where its name may stand, the best first: where most of the
 * points under and beside the name are its own.
 * @param {Points} points
 * @param {Visible} seen
 * @param {number} width
 * @param {number} height
 * @returns {Caption[][]}
 */
function spotsOfGroups({ groups, groupOf }, seen, width, height) {
  const columns = Math.ceil(width / CELL);
  const grid = () => new Array(columns * Math.ceil(height / CELL)).fill(0);
  const named = groups.slice(0, MOST_TOPIC_NAMES);
  const counts = named.map(grid);
  const totals = grid();
  seen.point.forEach((point, index) => {
    const cell = columns * Math.floor(seen.y[index] / CELL) + Math.floor(seen.x[index] / CELL);
    totals[cell]++;
    if (groupOf[point] >= 0 && groupOf[point] < named.length) counts[groupOf[point]][cell]++;
  });
  return named.map(({ name, hasRegion }, group) => {
    const text = shortened(name);
    const reach = Math.round(halfWidth(text) / CELL);
    const spots = [];
    for (let cell = 0; hasRegion && cell < totals.length; cell++) {
      if (2 * counts[group][cell] <= totals[cell]) continue;
      const column = cell % columns;
      const first = cell - Math.min(reach, column);
      const last = cell + Math.min(reach, columns - 1 - column);
      const own = sum(counts[group].slice(first, last + 1));
      const lead = 2 * own - sum(totals.slice(first, last + 1));
      const x = clamp((column + 0.5) * CELL, halfWidth(text), width - halfWidth(text));
      const y = (Math.floor(cell / columns) + 0.7) * CELL;
      if (own >= FEWEST_UNDER_NAME && lead > 0) spots.push({ text, x, y, lead });
    }
    return spots.sort((a, b) => b.lead - a.lead);
  });
}

/**
 * The colour of no group, and then of each.
 * @param {Points} points
 */
const coloursOf = ({ groups }) => ["tint-other", ...groups.map(({ tint }) => tint)].map(colourOf);

/**
 * A colour such as "#3a78b8" as the four bytes of a pixel.
 * @param {string} colour
 */
function asPixel(colour) {
  const rgb = [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16));
  return new Uint32Array(new Uint8Array([...rgb, 220]).buffer)[0];
}

/**
 * Returns what paints one frame.
 * @param {HTMLCanvasElement} canvas
 * @param {Points} points
 */
export function painter(canvas, points) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const colours = coloursOf(points);
  const pixelColours = colours.map(asPixel);
  /** @type {ImageData | undefined} */
  let image;

  /** @param {Visible} seen @param {number} ratio */
  function setPixels(seen, ratio) {
    const { width, height } = canvas;
    if (image?.width !== width || image.height !== height) image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer).fill(0);
    const radius = radiusOf({ ...points, weight: () => 1 }, seen, 0, (width * height) / ratio ** 2);
    const size = Math.max(Math.round(2 * ratio * radius), 1);
    for (let index = seen.point.length - 1; index >= 0; index--) {
      const left = clamp(Math.round(seen.x[index] * ratio - size / 2), 0, width - size);
      const top = clamp(Math.round(seen.y[index] * ratio - size / 2), 0, height - size);
      const colour = pixelColours[points.groupOf[seen.point[index]] + 1];
      for (let row = 0; row < size; row++) {
        const corner = Number(size > 3 && (row === 0 || row === size - 1));
        for (let column = corner; column < size - corner; column++)
          pixels[(top + row) * width + left + column] = colour;
      }
    }
    context.putImageData(image, 0, 0);
  }
  /** @param {Visible} seen @param {Caption[]} captions */
  return (seen, captions) => {
    const width = canvas.clientWidth;
    const height = canvas.clientHeight;
    const ratio = Math.min(devicePixelRatio, 2);
    const wide = Math.round(width * ratio);
    const tall = Math.round(height * ratio);
    if (canvas.width !== wide || canvas.height !== tall)
      Object.assign(canvas, { width: wide, height: tall });
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    if (seen.point.length > MOST_DISCS) setPixels(seen, ratio);
    else {
      context.clearRect(0, 0, width, height);
      context.globalAlpha = 0.8;
      for (let index = seen.point.length - 1; index >= 0; index--) {
        context.fillStyle = colours[points.groupOf[seen.point[index]] + 1];
        context.beginPath();
        context.arc(
          seen.x[index],
          seen.y[index],
          radiusOf(points, seen, index, width * height),
          0,
          2 * Math.PI,
        );
        context.fill();
      }
    }
    const { color, backgroundColor, fontFamily } = getComputedStyle(canvas);
    Object.assign(context, {
      globalAlpha: 1,
      fillStyle: color,
      strokeStyle: backgroundColor,
      lineWidth: 4,
      lineJoin: "round",
      textAlign: "center",
    });
    for (const { text, x, y, named } of captions) {
      context.font = `${named === undefined ? "600 13px" : "12px"} ${fontFamily}`;
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
    }
  };
}

/**
 * The map as SVG, for a file. Each point is a stroke with no length, so that one path holds many.
 * @param {Points} points
 * @param {Visible} seen
 * @param {Caption[]} captions
 * @param {number} width
 * @param {number} height
 */
export function mapDrawing(points, seen, captions, width, height) {
  const colours = coloursOf(points);
  const groups = Map.groupBy(
    [...seen.point.keys()].reverse(),
    (index) =>
      `${colours[points.groupOf[seen.point[index]] + 1]} ${Math.round(2 * radiusOf(points, seen, index, width * height))}`,
  );
  const paths = [...groups].map(([key, places]) => {
    const [stroke, size] = key.split(" ");
    const d = places
      .map((index) => `M${seen.x[index].toFixed(1)} ${seen.y[index].toFixed(1)}h.01`)
      .join("");
    return svgElement("path", {
      d,
      stroke,
      "stroke-width": size,
      "stroke-linecap": "round",
      opacity: 0.8,
    });
  });
  const halo = {
    stroke: "#fff",
    "stroke-width": 4,
    "stroke-linejoin": "round",
    "paint-order": "stroke",
  };
  const texts = captions.map(({ text, x, y, named }) =>
    svgElement(
      "text",
      { x, y, "text-anchor": "middle", "font-weight": named === undefined ? 600 : 400, ...halo },
      text,
    ),
  );
  return svgChart(width, height, "Map", paths, texts);
}
