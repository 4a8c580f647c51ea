// The header, and which view an address shows.

import { address, currentView, fill, make, notice, pagePart } from "../shared/dom.js";
import { capitalise, counted, formatNumber } from "../shared/words.js";
import { data, isLive, nouns, papers, people, topics } from "./data.js";
import { historyView } from "./label/history.js";
import { labelsView } from "./label/list.js";
import { namesView } from "./label/names.js";
import { labelView } from "./label/question.js";
import { canLabel, forgetDecision, lastDecision } from "./label/state.js";
import { serverNotices } from "./label/status.js";
import { followServer, openContents } from "./live.js";
import { mapView } from "./map/view.js";
import { PLACE_KINDS } from "./parts.js";
import {
  changeEntry,
  endView,
  ignoreRepeatedClicks,
  main,
  pushAddress,
  redrawInPlace,
  replaceAddress,
  restore,
} from "./router.js";
import { papersIndex, peopleIndex } from "./search.js";
import { takeToken } from "./server.js";
import { addressInSpan, currentSpan, takesSpan } from "./span.js";
import { doubtsView } from "./views/identity.js";
import { newPaperView } from "./views/new_paper.js";
import { overviewView } from "./views/overview.js";
import { paperView } from "./views/paper.js";
import { personView } from "./views/person.js";
import { placeView } from "./views/places.js";
import { rankingView } from "./views/ranking.js";
import { rosterView } from "./views/roster.js";
import { peopleView, searchView } from "./views/search.js";
import { topicView, wordView } from "./views/topic.js";
import { trendsView } from "./views/trends.js";

/** @typedef {(query: URLSearchParams) => import("../shared/dom.js").Child[]} View */

await openContents();

/**
 * These follow the labels by themselves, and are never drawn anew under the reader's hands.
 * @type {Record<string, View>}
 */
const LABEL_VIEWS = canLabel()
  ? {
      label: labelView,
      labels: labelsView,
      ...(isLive && { names: namesView, history: historyView }),
    }
  : {};
/** @type {Record<string, View>} */
const VIEWS = {
  people: peopleView,
  search: searchView,
  person: personView,
  doubts: doubtsView,
  paper: paperView,
  topic: topicView,
  word: wordView,
  ranking: (query) => rankingView("ranking", query),
  institutions: (query) => rankingView("institutions", query),
  countries: (query) => rankingView("countries", query),
  institution: (query) => placeView("institutions", query),
  country: (query) => placeView("countries", query),
  trends: trendsView,
  map: mapView,
  roster: rosterView,
  ...(isLive && { new: newPaperView }),
  ...LABEL_VIEWS,
};
const brand = pagePart(".brand > :last-child");
const nav = pagePart("nav");
const searchForm = pagePart("header form");
const footer = pagePart("footer");
const searchBox = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const liveNotices = make("div", { className: "notices", role: "alert" });

/**
 * Each has its label and its views, of which the first is where it leads.
 * @returns {[string, string[]][]}
 */
function tabs() {
  const placeKinds = PLACE_KINDS.filter((kind) => data[kind]);
  /** @type {[unknown, string, string[]][]} */
  const all = [
    [true, "Overview", ["", "topic", "word"]],
    [true, capitalise(nouns.person.many), ["people", "person", "doubts"]],
    [topics.length, "Ranking", ["ranking"]],
    [placeKinds.length, "Places", [...placeKinds, "institution", "country"]],
    [data.trend?.topics.length, "Trends", ["trends"]],
    [data.map, "Map", ["map"]],
    [data.roster, "Roster", ["roster"]],
    [isLive && papers.ids.length, `New ${nouns.paper.one}`, ["new"]],
    [canLabel(), "Label", Object.keys(LABEL_VIEWS)],
  ];
  return all.filter(([isThere]) => isThere).map(([, label, views]) => [label, views]);
}

const shownView = () => (Object.hasOwn(VIEWS, currentView().view) ? currentView().view : "");

const hasFigures = () => !Object.hasOwn(LABEL_VIEWS, shownView());

function show() {
  const view = shownView();
  endView();
  const [title, ...rest] = (VIEWS[view] ?? overviewView)(currentView().query);
  const caution =
    hasFigures() &&
    view &&
    data.trust.needsCaution &&
    notice(data.trust.headline, " ", make("a", { href: address("") }, "How far to trust this"));
  const partial =
    hasFigures() &&
    people.ids.length < data.totals.people &&
    notice(
      `This page holds the ${formatNumber(people.ids.length)} most active of ${counted(data.totals.people, nouns.person)}. All of them are in profiles.csv.`,
    );
  const allYears =
    currentSpan().length > 0 &&
    !takesSpan(view) &&
    notice("This view covers all years, and not only those of your link.");
  fill(main, liveNotices, title, caution, partial, allYears, rest);
  drawTabs();
  drawNotices();
  document.title = view ? `${main.querySelector("h1")?.textContent} · ${data.title}` : data.title;
}

function drawTabs() {
  const view = shownView();
  fill(
    nav,
    tabs().map(([label, views]) =>
      make(
        "a",
        { href: addressInSpan(views[0]), ariaCurrent: views.includes(view) ? "page" : null },
        label,
      ),
    ),
  );
  const current = /** @type {HTMLElement | null} */ (nav.querySelector("[aria-current]"));
  if (current) nav.scrollLeft = current.offsetLeft - (nav.clientWidth - current.offsetWidth) / 2;
}

function drawNotices() {
  const notices = isLive ? serverNotices(hasFigures()).filter(Boolean) : [];
  // Drawn again, they would be read out again.
  const drawn = make("div", "", notices);
  if (drawn.textContent !== liveNotices.textContent) fill(liveNotices, [...drawn.children]);
}

/** Whether drawing again would lose what the reader is doing. What the address holds is safe. */
function isBusy() {
  const box = /** @type {HTMLInputElement | null} */ (
    main.querySelector("input:is([type=text], [type=search]):focus, textarea:focus")
  );
  return Boolean(box?.value || main.querySelector("details[open] input:checked, canvas:active"));
}

function arrive() {
  takeToken();
  const before = changeEntry();
  searchBox.value = currentView().query.get("q") ?? "";
  forgetDecision();
  show();
  restore(before);
}

searchBox.oninput = () => {
  // A search is one step of the history, however many letters it has.
  (shownView() === "search" ? replaceAddress : pushAddress)(
    address("search", [["q", searchBox.value]]),
  );
  show();
  scrollTo(0, 0);
};
// The first search would otherwise wait for these at its first letter.
searchBox.onfocus = () => void setTimeout(() => [peopleIndex(), papersIndex()]);
searchForm.onsubmit = (event) => {
  event.preventDefault();
  if (searchBox.value.trim())
    /** @type {HTMLElement | null} */ (main.querySelector(".rows a"))?.click();
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.defaultPrevented) return;
  if (/** @type {Element} */ (event.target).matches("input, textarea")) return;
  event.preventDefault();
  searchBox.focus();
});
ignoreRepeatedClicks();
addEventListener("hashchange", arrive);
addEventListener("labels", drawNotices);
addEventListener("address", drawTabs);

const invitation = papers.ids.length ? "Search" : `Search ${nouns.person.many}`;
Object.assign(searchBox, { disabled: false, placeholder: invitation, ariaLabel: invitation });
arrive();

if (!isLive) footer.append(" It holds names, titles, places, topics and ids, and no abstracts.");
if (isLive) {
  brand.textContent = data.title;
  footer.textContent =
    "Made with softdhn. This page speaks only to “softdhn label” on this computer.";
  followServer(
    () => hasFigures() && (lastDecision !== null || !isBusy()),
    () => redrawInPlace(show),
  );
}
