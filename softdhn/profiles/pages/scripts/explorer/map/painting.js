// Drawing the map's points and names, on a canvas or for a file.

import { LETTER_WIDTH, svgChart, svgElement } from "../../shared/charts.js";
import { allTopics, isOther, topicOrder, topics, WHOLE } from "../data.js";
import { topicColour } from "../parts.js";
import { clamp, scalesOf } from "./camera.js";

/**
 * @typedef {object} Points the most notable first
 * @property {number[]} xy
 * @property {string[]} names
 * @property {number[]} topicOf -1 for none
 * @property {(point: number) => number} weight how many papers it stands for
 *
 * @typedef {{point: number[], x: number[], y: number[]}} Visible
 * @typedef {{text: string, x: number, y: number, isTopic: boolean}} Caption
 */

const MOST_DISCS = 2500; // with more in sight, points are set as pixels, which is far quicker
const MOST_NAMES = 40;
const MOST_TOPIC_NAMES = 20;
const GRID = 10; // cells along each side, in which a topic's name is placed
const LONGEST_CAPTION = 36;

/**
 * Those in sight, in pixels.
 * @param {Points} points
 * @param {import("./camera.js").Camera} camera
 * @param {number} width
 * @param {number} height
 * @param {number} only a topic, or -1
 */
export function visiblePoints({ xy, topicOf }, camera, width, height, only) {
  const [across, down] = scalesOf(camera, width, height);
  /** @type {Visible} */
  const seen = { point: [], x: [], y: [] };
  for (let point = 0; point < topicOf.length; point++) {
    const x = (xy[2 * point] / WHOLE - camera.x) * across + width / 2;
    const y = (xy[2 * point + 1] / WHOLE - camera.y) * down + height / 2;
    if (x < 0 || y < 0 || x >= width || y >= height || (only >= 0 && topicOf[point] !== only))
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

/**
 * The names of the most notable points, or else of the topics, as far as they have room.
 * @param {Points} points
 * @param {Visible} seen
 * @param {number} width
 * @param {number} height
 * @param {boolean} withNames
 */
export function captionsOf({ names, topicOf }, seen, width, height, withNames) {
  /** @type {Caption[]} */
  const placed = [];
  /**
   * @param {string} name
   * @param {number} x
   * @param {number} y
   * @param {boolean} isTopic
   */
  function add(name, x, y, isTopic) {
    const text = name.length > LONGEST_CAPTION ? `${name.slice(0, LONGEST_CAPTION - 1)}…` : name;
    const half = (/** @type {string} */ each) => 0.56 * LETTER_WIDTH * each.length + 3;
    const middle = isTopic ? clamp(x, half(text), width - half(text)) : x;
    const isFree = placed.every(
      (other) =>
        Math.abs(other.y - y) > 18 || Math.abs(other.x - middle) > half(text) + half(other.text),
    );
    if (isFree && y > 12 && middle >= half(text) && middle <= width - half(text))
      placed.push({ text, x: middle, y, isTopic });
  }
  if (withNames) {
    const tried = Math.min(seen.point.length, 10 * MOST_NAMES);
    for (let index = 0; index < tried && placed.length < MOST_NAMES; index++)
      add(names[seen.point[index]], seen.x[index], seen.y[index] - 9, false);
  } else {
    for (const { topic, x, y } of topicCentres(topicOf, seen, width, height))
      add(topics[topic].name, x, y, true);
  }
  return placed;
}

/**
 * For each of the largest topics, the middle of the cell of a grid that has most of its points.
 * @param {number[]} topicOf
 * @param {Visible} seen
 * @param {number} width
 * @param {number} height
 */
function topicCentres(topicOf, seen, width, height) {
  const counts = topics.map(() => new Uint32Array(GRID * GRID));
  seen.point.forEach((point, index) => {
    const row = Math.floor((GRID * seen.y[index]) / height);
    const column = Math.floor((GRID * seen.x[index]) / width);
    if (topicOf[point] >= 0) counts[topicOf[point]][GRID * row + column]++;
  });
  const own = topicOrder().filter((topic) => !isOther(topic));
  return own.slice(0, MOST_TOPIC_NAMES).flatMap((topic) => {
    const most = Math.max(...counts[topic]);
    const cell = counts[topic].indexOf(most);
    const x = (((cell % GRID) + 0.5) * width) / GRID;
    const y = ((Math.floor(cell / GRID) + 0.5) * height) / GRID;
    return most >= 3 ? [{ topic, x, y }] : [];
  });
}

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
  const colours = [-1, ...allTopics].map(topicColour);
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
      const colour = pixelColours[points.topicOf[seen.point[index]] + 1];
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
        context.fillStyle = colours[points.topicOf[seen.point[index]] + 1];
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
    for (const { text, x, y, isTopic } of captions) {
      context.font = `${isTopic ? "600 13px" : "12px"} ${fontFamily}`;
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
  const groups = Map.groupBy(
    [...seen.point.keys()].reverse(),
    (index) =>
      `${topicColour(points.topicOf[seen.point[index]])} ${Math.round(2 * radiusOf(points, seen, index, width * height))}`,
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
  const texts = captions.map(({ text, x, y, isTopic }) =>
    svgElement(
      "text",
      { x, y, "text-anchor": "middle", "font-weight": isTopic ? 600 : 400, ...halo },
      text,
    ),
  );
  return svgChart(width, height, "Map", paths, texts);
}
