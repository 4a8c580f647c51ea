// The map of the people or the papers, coloured by topic.

import { colourOf } from "../../shared/charts.js";
import {
  address,
  button,
  currentView,
  fill,
  heading,
  make,
  tabLinks,
  withSeparators,
} from "../../shared/dom.js";
import { capitalise } from "../../shared/words.js";
import { data, nouns, papers, people, WHOLE } from "../data.js";
import { chartDownloads, paperLink, personLink } from "../parts.js";
import { replaceAddress } from "../router.js";
import { activityInWords, profileInWords } from "../rows.js";
import { addMapControls } from "./camera.js";
import { captionsOf, mapDrawing, namedAt, painter, visiblePoints } from "./painting.js";
import { pointsOf } from "./points.js";

const NAMES_FROM_ZOOM = 2.5;
const REACH = 14; // pixels from the pointer to a point

/** @param {URLSearchParams} query */
export function mapView(query) {
  const kinds = /** @type {("people" | "papers")[]} */ (["people", "papers"]).filter(
    (each) => data.map?.[each].length,
  );
  const kind = kinds.find((each) => each === query.get("of")) ?? kinds[0];
  if (!data.map || !kind) return [heading("Map", "There is nothing to place them by.")];
  const isPeople = kind === "people";
  const noun = isPeople ? nouns.person : nouns.paper;
  const points = pointsOf(data.map, kind);
  const { groups, groupOf } = points;
  const [x, y, zoom] = (query.get("at") ?? "").split(",").map(Number);
  const camera =
    zoom >= 1 && Number.isFinite(x + y + zoom) ? { x, y, zoom } : { x: 0.5, y: 0.5, zoom: 1 };
  let only = groups.findIndex(({ name }) => name === query.get("topic"));
  let frame = 0;
  let timer = 0;
  /** @type {import("./painting.js").Visible} */
  let seen = { point: [], x: [], y: [] };
  /** @type {import("./painting.js").Caption[]} */
  let printed = [];

  const title = `Map of the ${noun.many}`;
  const canvas = make("canvas", {
    tabIndex: 0,
    role: "img",
    ariaLabel: `${title}. Plus and minus zoom, and the arrows move.`,
  });
  const tip = make("div", { className: "tip", hidden: true });
  const key = make("div", "tags key-of-map");
  const paint = painter(canvas, points);
  /** @param {number} width @param {number} height */
  function scene(width, height) {
    const visible = visiblePoints(points, camera, width, height, only);
    const withNames =
      camera.zoom >= NAMES_FROM_ZOOM ||
      only >= 0 ||
      !groups[0]?.hasRegion ||
      visible.point.length < 60;
    return { visible, captions: captionsOf(points, visible, width, height, withNames) };
  }
  function draw() {
    frame = 0;
    if (!canvas.clientWidth) return;
    const { visible, captions } = scene(canvas.clientWidth, canvas.clientHeight);
    seen = visible;
    printed = captions;
    paint(visible, captions);
  }
  function remember() {
    const at = [camera.x, camera.y, camera.zoom].map((value) => Number(value.toFixed(4))).join(",");
    replaceAddress(
      address("map", [
        ["of", kind],
        ["at", at],
        ...(only < 0 ? [] : [["topic", groups[only].name]]),
      ]),
    );
  }
  function moved() {
    tip.hidden = true;
    frame ||= requestAnimationFrame(draw);
    clearTimeout(timer);
    // Browsers limit how often the address may change.
    timer = setTimeout(() => currentView().view === "map" && canvas.isConnected && remember(), 250);
  }
  /**
   * The index of the nearest point in reach, or -1.
   * @param {number} left
   * @param {number} top
   */
  function nearestTo(left, top) {
    let nearest = -1;
    let least = REACH ** 2;
    for (let index = 0; index < seen.point.length; index++) {
      const distance = (seen.x[index] - left) ** 2 + (seen.y[index] - top) ** 2;
      if (distance < least) {
        nearest = index;
        least = distance;
      }
    }
    return nearest;
  }
  /**
   * Names the point that is meant, and returns whether there is one.
   * @param {number} left
   * @param {number} top
   */
  function pointed(left, top) {
    const nearest = namedAt(printed, left, top) ?? nearestTo(left, top);
    tip.hidden = nearest < 0;
    canvas.classList.toggle("pointing", !tip.hidden);
    if (nearest < 0) return false;
    const point = seen.point[nearest];
    const facts = isPeople
      ? [activityInWords(people.counts[point]), profileInWords(point)]
      : [String(papers.years[point] || ""), groups[groupOf[point]]?.name];
    fill(
      tip,
      isPeople ? personLink(point) : paperLink(point),
      make("small", "", withSeparators(facts)),
    );
    const across = seen.x[nearest] - tip.offsetWidth / 2;
    const down = seen.y[nearest] - tip.offsetHeight - 12;
    tip.style.left = `${Math.max(Math.min(across, canvas.clientWidth - tip.offsetWidth), 0)}px`;
    tip.style.top = `${down < 0 ? seen.y[nearest] + 14 : down}px`;
    return true;
  }
  /**
   * A finger cannot hover, so its tap only shows the link.
   * @param {number} left
   * @param {number} top
   * @param {PointerEvent} event
   */
  function clicked(left, top, event) {
    if (pointed(left, top) && event.pointerType === "mouse") tip.querySelector("a")?.click();
  }
  tip.onclick = remember;
  const inKey = [...groups.keys()].filter((group) => group < 13 || group === only);
  const switches = inKey.map((group) =>
    button(
      groups[group].name,
      () => showOnly(only === group ? -1 : group),
      `tag sure ${groups[group].tint}`,
    ),
  );
  /** @param {number} group */
  function showOnly(group) {
    only = group;
    markSwitches();
    fill(saver, downloads());
    moved();
  }
  const markSwitches = () =>
    switches.forEach((each, index) => (each.ariaPressed = String(inKey[index] === only)));
  fill(key, switches);
  markSwitches();
  const controls = addMapControls(canvas, camera, { moved, pointed, clicked });
  new ResizeObserver(draw).observe(canvas);

  const onColour = groups.length ? `, and the colour is the ${points.meaning}` : "";
  const note = `${capitalise(noun.many)} that are alike lie near each other${onColour}.`;
  const downloads = () =>
    chartDownloads({
      title: only < 0 ? title : `${title}: ${groups[only].name}`,
      notes: [note],
      colours: (only < 0 ? inKey : [only])
        .map((group) => groups[group])
        .map(({ name, tint }) => ({ name, colour: colourOf(tint) })),
      draw(width) {
        const height = Math.round((width * canvas.clientHeight) / canvas.clientWidth);
        const { visible, captions } = scene(width, height);
        return mapDrawing(points, visible, captions, width, height);
      },
      table: () => [
        [isPeople ? "vertex" : "hyperedge", "name", "x", "y", points.meaning],
        ...[...groupOf.keys()]
          .filter((point) => only < 0 || groupOf[point] === only)
          .map((point) => [
            points.ids[point],
            points.names[point],
            points.xy[2 * point] / WHOLE,
            points.xy[2 * point + 1] / WHOLE,
            groups[groupOf[point]]?.name ?? "",
          ]),
      ],
    });
  const saver = make("div", "", downloads());
  const tabs = kinds.map((each) => [
    address("map", [["of", each]]),
    capitalise((each === "people" ? nouns.person : nouns.paper).many),
  ]);
  return [
    make(
      "div",
      "bar-above",
      heading("Map", `${note} Zoom in for names.`),
      tabLinks(tabs, address("map", [["of", kind]])),
    ),
    make(
      "section",
      "card map",
      make("div", "canvas", canvas, controls, tip),
      make("div", "beside", key, saver),
    ),
  ];
}
