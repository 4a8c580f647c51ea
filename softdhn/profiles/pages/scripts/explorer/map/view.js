// The map of the people or the papers, coloured by topic.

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
import { data, nouns, papers, people, topicNamed, topicOrder, topics, WHOLE } from "../data.js";
import { chartDownloads, colourClass, paperLink, personLink, topicColour } from "../parts.js";
import { replaceAddress } from "../router.js";
import { activityInWords, profileInWords } from "../rows.js";
import { addMapControls } from "./camera.js";
import { captionsOf, mapDrawing, painter, visiblePoints } from "./painting.js";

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
  /** @type {import("./painting.js").Points} */
  const points = isPeople
    ? {
        xy: data.map.people,
        names: people.names,
        topicOf: people.mainTopics,
        weight: (person) => people.counts[person] || 1,
      }
    : {
        xy: data.map.papers,
        names: papers.titles,
        topicOf: papers.topics.map((guesses) => guesses[0]?.[0] ?? -1),
        weight: () => 1,
      };
  const [x, y, zoom] = (query.get("at") ?? "").split(",").map(Number);
  const camera =
    zoom >= 1 && Number.isFinite(x + y + zoom) ? { x, y, zoom } : { x: 0.5, y: 0.5, zoom: 1 };
  let only = topicNamed(query.get("topic") ?? "");
  let frame = 0;
  let timer = 0;
  /** @type {import("./painting.js").Visible} */
  let seen = { point: [], x: [], y: [] };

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
      camera.zoom >= NAMES_FROM_ZOOM || only >= 0 || !topics.length || visible.point.length < 60;
    return { visible, captions: captionsOf(points, visible, width, height, withNames) };
  }
  function draw() {
    frame = 0;
    if (!canvas.clientWidth) return;
    const { visible, captions } = scene(canvas.clientWidth, canvas.clientHeight);
    seen = visible;
    paint(visible, captions);
  }
  function remember() {
    const at = [camera.x, camera.y, camera.zoom].map((value) => Number(value.toFixed(4))).join(",");
    replaceAddress(
      address("map", [
        ["of", kind],
        ["at", at],
        ...(only < 0 ? [] : [["topic", topics[only].name]]),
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
   * Names the nearest point, and returns whether there is one.
   * @param {number} left
   * @param {number} top
   */
  function pointed(left, top) {
    let nearest = -1;
    let least = REACH ** 2;
    for (let index = 0; index < seen.point.length; index++) {
      const distance = (seen.x[index] - left) ** 2 + (seen.y[index] - top) ** 2;
      if (distance < least) {
        nearest = index;
        least = distance;
      }
    }
    tip.hidden = nearest < 0;
    canvas.classList.toggle("pointing", !tip.hidden);
    if (nearest < 0) return false;
    const point = seen.point[nearest];
    const facts = isPeople
      ? [activityInWords(people.counts[point]), profileInWords(point)]
      : [String(papers.years[point] || ""), topics[points.topicOf[point]]?.name];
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
  const shownTopics = topicOrder().filter((topic, index) => index < 13 || topic === only);
  const switches = shownTopics.map((topic) =>
    button(
      topics[topic].name,
      () => showOnly(only === topic ? -1 : topic),
      `tag sure ${colourClass(topic)}`,
    ),
  );
  /** @param {number} topic */
  function showOnly(topic) {
    only = topic;
    markSwitches();
    moved();
  }
  const markSwitches = () =>
    switches.forEach((each, index) => (each.ariaPressed = String(shownTopics[index] === only)));
  fill(key, switches);
  markSwitches();
  const controls = addMapControls(canvas, camera, { moved, pointed, clicked });
  new ResizeObserver(draw).observe(canvas);

  const onColour = topics.length ? `, and the colour is the main ${nouns.topic.one}` : "";
  const note = `${capitalise(noun.many)} that are alike lie near each other${onColour}.`;
  const ids = isPeople ? people.ids : papers.ids;
  const saver = chartDownloads({
    title,
    notes: [note],
    colours: shownTopics.map((topic) => ({ name: topics[topic].name, colour: topicColour(topic) })),
    draw(width) {
      const height = Math.round((width * canvas.clientHeight) / canvas.clientWidth);
      const { visible, captions } = scene(width, height);
      return mapDrawing(points, visible, captions, width, height);
    },
    table: () => [
      [isPeople ? "vertex" : "hyperedge", "name", "x", "y", `main ${nouns.topic.one}`],
      ...ids.map((id, point) => [
        id,
        points.names[point],
        points.xy[2 * point] / WHOLE,
        points.xy[2 * point + 1] / WHOLE,
        topics[points.topicOf[point]]?.name ?? "",
      ]),
    ],
  });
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
