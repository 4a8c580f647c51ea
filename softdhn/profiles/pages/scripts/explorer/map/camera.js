// Moving about a map by mouse, touch and keyboard.

import { button, make } from "../../shared/dom.js";

/**
 * The point of the unit square at the middle of the canvas, and the zoom.
 * @typedef {{x: number, y: number, zoom: number}} Camera
 */

const DEEPEST_ZOOM = 200;
const MAP_MARGIN = 0.94; // of the canvas that the whole map takes
const CLICK_SLACK = 5; // pixels that a click may wander

/** @param {number} value */
export const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);

/**
 * Pixels for the map's side, across and down. It is stretched to the canvas, within reason.
 * @param {Camera} camera
 * @param {number} width
 * @param {number} height
 */
export const scalesOf = ({ zoom }, width, height) =>
  [Math.min(width, 1.7 * height), Math.min(height, 1.7 * width)].map(
    (side) => MAP_MARGIN * zoom * side,
  );

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Camera} camera which is changed in place
 * @param {{moved: () => void, pointed: (x: number, y: number, event: PointerEvent) => void, clicked: (x: number, y: number, event: PointerEvent) => void}} on
 */
export function addMapControls(canvas, camera, on) {
  /** @type {Map<number, number[]>} */
  const pointers = new Map();
  let travelled = 0;

  /**
   * Zooms about a pixel, and shifts by some.
   * @param {number} factor
   * @param {number[]} [about]
   * @param {number[]} [shift]
   */
  function move(factor, about, [dx, dy] = [0, 0]) {
    const width = canvas.clientWidth;
    const height = canvas.clientHeight;
    const [across, down] = about ? [about[0] - width / 2, about[1] - height / 2] : [0, 0];
    const before = scalesOf(camera, width, height);
    camera.zoom = clamp(camera.zoom * factor, 1, DEEPEST_ZOOM);
    const after = scalesOf(camera, width, height);
    camera.x = clamp(camera.x + (across - dx) / before[0] - across / after[0]);
    camera.y = clamp(camera.y + (down - dy) / before[1] - down / after[1]);
    on.moved();
  }
  function reset() {
    Object.assign(camera, { x: 0.5, y: 0.5, zoom: 1 });
    on.moved();
  }
  /** The middle of the fingers, and how far apart they are. */
  function grip() {
    const [a, b = a] = [...pointers.values()];
    return {
      x: (a[0] + b[0]) / 2,
      y: (a[1] + b[1]) / 2,
      span: Math.hypot(a[0] - b[0], a[1] - b[1]) || 1,
    };
  }
  canvas.onpointerdown = (event) => {
    travelled = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return on.pointed(event.offsetX, event.offsetY, event);
    const before = grip();
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    const { x, y, span } = grip();
    travelled += Math.hypot(x - before.x, y - before.y);
    move(span / before.span, [x, y], [x - before.x, y - before.y]);
  };
  canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.onpointerup = (event) => {
    if (pointers.delete(event.pointerId) && travelled < CLICK_SLACK && !event.button)
      on.clicked(event.offsetX, event.offsetY, event);
  };
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      move(2 ** (-pixels / (event.ctrlKey ? 60 : 300)), [event.offsetX, event.offsetY]);
    },
    { passive: false },
  );
  /** @type {Record<string, () => void>} */
  const keys = {
    "+": () => move(1.6),
    "=": () => move(1.6),
    "-": () => move(1 / 1.6),
    0: reset,
    ArrowLeft: () => move(1, undefined, [80, 0]),
    ArrowRight: () => move(1, undefined, [-80, 0]),
    ArrowUp: () => move(1, undefined, [0, 80]),
    ArrowDown: () => move(1, undefined, [0, -80]),
  };
  canvas.onkeydown = (event) => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  const controls = [
    ["+", "Zoom in", "+"],
    ["−", "Zoom out", "-"],
    ["⤢", "Show the whole map", "0"],
  ];
  return make(
    "div",
    "zooming",
    controls.map(([sign, label, key]) =>
      Object.assign(button(sign, keys[key]), { ariaLabel: label, title: label }),
    ),
  );
}
