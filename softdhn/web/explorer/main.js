// The header, and which view an address shows.

import { address, fill, make } from "../shared/dom.js";
import { capital } from "../shared/words.js";
import { data, topics } from "./data.js";
import { labelView } from "./label.js";
import { overviewView, peopleView } from "./overview.js";
import { nouns } from "./parts.js";
import { personView } from "./person.js";
import { rankingView } from "./ranking.js";

/** @type {Map<string, (query: URLSearchParams) => import("../shared/dom.js").Child[]>} */
const VIEWS = new Map(
  Object.entries({
    people: peopleView,
    person: personView,
    ranking: rankingView,
    label: labelView,
  }),
);
const TABS = [
  ["", "Overview"],
  ["people", capital(nouns.person[1])],
  ...(topics.length ? [["ranking", "Ranking"]] : []),
  ...(data.questions.length ? [["label", "Label"]] : []),
];
const [main, nav, searchForm] = ["main", "nav", "header form"].map(
  (selector) => /** @type {HTMLElement} */ (document.querySelector(selector)),
);
const searchBox = /** @type {HTMLInputElement} */ (document.getElementById("search"));

function currentView() {
  const [view, ...rest] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: VIEWS.has(view) ? view : "", query: new URLSearchParams(rest.join("?")) };
}

function show() {
  const { view, query } = currentView();
  document.onkeydown = null; // a view may set its own keys
  fill(main, (VIEWS.get(view) ?? overviewView)(query));
  const tab = view === "person" ? "people" : view;
  fill(
    nav,
    TABS.map(([name, label]) =>
      make("a", { href: address(name), ariaCurrent: name === tab ? "page" : null }, label),
    ),
  );
  document.title = view ? `${main.querySelector("h1")?.textContent} · ${data.title}` : data.title;
}

function arrive() {
  searchBox.value = currentView().query.get("q") ?? "";
  show();
  main.querySelector("h1")?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

searchBox.oninput = () => {
  // A search is one step of the history, however many letters it has.
  const record = currentView().view === "people" ? "replaceState" : "pushState";
  history[record](null, "", address("people", searchBox.value ? [["q", searchBox.value]] : []));
  show();
};
searchForm.onsubmit = (event) => {
  event.preventDefault();
  if (currentView().view === "people")
    /** @type {HTMLElement | null} */ (main.querySelector(".rows a"))?.click();
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  searchBox.focus();
});
addEventListener("hashchange", arrive);

const invitation = `Search ${nouns.person[1]}`;
Object.assign(searchBox, { disabled: false, placeholder: invitation, ariaLabel: invitation });
arrive();
