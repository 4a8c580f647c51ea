// Drawing the map's points and names, on a canvas or for a file.

import { drawing, LETTER_WIDTH, shape } from "../../shared/charts.js";
import { allTopics, isOther, topicOrder, topics, WHOLE } from "../data.js";
import { topicColour } from "../parts.js";
import { scalesOf } from "./camera.js";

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
const LONGEST_CAPTION = 36;

/** Those in sight, in pixels. @param {Points} points @param {import("./camera.js").Camera} camera @param {number} width @param {number} height @param {number} only a topic, or -1 */
export function inSight({ xy, topicOf }, camera, width, height, only) {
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

/** @param {Points} points @param {Visible} seen @param {number} place @param {number} area */
const radiusOf = ({ weight }, seen, place, area) =>
  Math.min(Math.max(Math.sqrt(area / seen.point.length) / 8, 1.1), 4) *
  Math.min(weight(seen.point[place]) ** 0.3, 2.6);

/** Where each topic is thickest, and then the most notable points, as far as they have room. @param {Points} points @param {Visible} seen @param {number} width @param {number} height @param {boolean} withNames */
export function captionsOf({ names, topicOf }, seen, width, height, withNames) {
  /** @type {Caption[]} */
  const placed = [];
  /** @param {string} name @param {number} x @param {number} y @param {boolean} isTopic */
  function add(name, x, y, isTopic) {
    const text = name.length > LONGEST_CAPTION ? `${name.slice(0, LONGEST_CAPTION - 1)}…` : name;
    const half = (/** @type {string} */ each) => 0.56 * LETTER_WIDTH * each.length + 3;
    const middle = isTopic ? Math.min(Math.max(x, half(text)), width - half(text)) : x;
    const isFree = placed.every(
      (other) =>
        Math.abs(other.y - y) > 18 || Math.abs(other.x - middle) > half(text) + half(other.text),
    );
    if (isFree && y > 12 && middle >= half(text) && middle <= width - half(text))
      placed.push({ text, x: middle, y, isTopic });
  }
  const cells = 10;
  const tallies = topics.map(() => new Uint32Array(cells * cells));
  seen.point.forEach((point, place) => {
    const cell =
      cells * Math.floor((cells * seen.y[place]) / height) +
      Math.floor((cells * seen.x[place]) / width);
    if (topicOf[point] >= 0) tallies[topicOf[point]][cell]++;
  });
  for (const topic of withNames
    ? []
    : topicOrder()
        .filter((each) => !isOther(each))
        .slice(0, 20)) {
    const most = Math.max(...tallies[topic]);
    const cell = tallies[topic].indexOf(most);
    if (most >= 3)
      add(
        topics[topic].name,
        (((cell % cells) + 0.5) * width) / cells,
        ((Math.floor(cell / cells) + 0.5) * height) / cells,
        true,
      );
  }
  for (
    let place = 0;
    withNames && place < Math.min(seen.point.length, 10 * MOST_NAMES) && placed.length < MOST_NAMES;
    place++
  )
    add(names[seen.point[place]], seen.x[place], seen.y[place] - 9, false);
  return placed;
}

/** Returns what paints one frame. @param {HTMLCanvasElement} canvas @param {Points} points */
export function painter(canvas, points) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const colours = [-1, ...allTopics].map(topicColour);
  const asPixel = (/** @type {string} */ colour) =>
    new Uint32Array(
      new Uint8Array([...[1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)), 220])
        .buffer,
    )[0];
  const pixelColours = colours.map(asPixel);
  /** @type {ImageData | undefined} */
  let image;

  /** @param {Visible} seen @param {number} ratio */
  function setPixels(seen, ratio) {
    const { width, height } = canvas;
    if (image?.width !== width || image.height !== height) image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer).fill(0);
    const size = Math.max(
      Math.round(
        2 *
          ratio *
          radiusOf({ ...points, weight: () => 1 }, seen, 0, (width * height) / ratio ** 2),
      ),
      1,
    );
    for (let place = seen.point.length - 1; place >= 0; place--) {
      const left = Math.min(
        Math.max(Math.round(seen.x[place] * ratio - size / 2), 0),
        width - size,
      );
      const top = Math.min(
        Math.max(Math.round(seen.y[place] * ratio - size / 2), 0),
        height - size,
      );
      const colour = pixelColours[points.topicOf[seen.point[place]] + 1];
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
    const [width, height, ratio] = [
      canvas.clientWidth,
      canvas.clientHeight,
      Math.min(devicePixelRatio, 2),
    ];
    const [wide, tall] = [Math.round(width * ratio), Math.round(height * ratio)];
    if (canvas.width !== wide || canvas.height !== tall)
      Object.assign(canvas, { width: wide, height: tall });
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    if (seen.point.length > MOST_DISCS) setPixels(seen, ratio);
    else {
      context.clearRect(0, 0, width, height);
      context.globalAlpha = 0.8;
      for (let place = seen.point.length - 1; place >= 0; place--) {
        context.fillStyle = colours[points.topicOf[seen.point[place]] + 1];
        context.beginPath();
        context.arc(
          seen.x[place],
          seen.y[place],
          radiusOf(points, seen, place, width * height),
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

/** The same for a file. Each point is a stroke with no length, so that one path holds many. @param {Points} points @param {Visible} seen @param {Caption[]} captions @param {number} width @param {number} height */
export function mapDrawing(points, seen, captions, width, height) {
  const groups = Map.groupBy(
    [...seen.point.keys()].reverse(),
    (place) =>
      `${topicColour(points.topicOf[seen.point[place]])} ${Math.round(2 * radiusOf(points, seen, place, width * height))}`,
  );
  const paths = [...groups].map(([key, places]) => {
    const [stroke, size] = key.split(" ");
    const d = places
      .map((place) => `M${seen.x[place].toFixed(1)} ${seen.y[place].toFixed(1)}h.01`)
      .join("");
    return shape("path", {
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
    shape(
      "text",
      { x, y, "text-anchor": "middle", "font-weight": isTopic ? 600 : 400, ...halo },
      text,
    ),
  );
  return drawing(width, height, "Map", paths, texts);
}
