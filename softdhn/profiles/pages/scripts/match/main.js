// Shows the view that the address names.

import { address, currentView, fill, heading, make, pagePart } from "../shared/dom.js";
import { changesView, decisionsBar } from "./acting.js";
import { papers, people, roster } from "./data.js";
import { decisions, readDecisions, storage } from "./decisions.js";
import {
  overview,
  papersView,
  paperView,
  reviewersView,
  reviewerView,
  rosterView,
  searchView,
} from "./views.js";

const main = pagePart("main");
const nav = pagePart("nav");
const searchBox = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const TABS = {
  "": "Overview",
  papers: "Papers",
  reviewers: "Reviewers",
  ...(roster.length > 0 && { roster: "Roster" }),
  changes: "Changes",
};

/** @param {string} view @param {URLSearchParams} query */
function drawView(view, query) {
  const id = query.get("id");
  const order = query.get("by") ?? "";
  const index = (view === "paper" ? papers : people).findIndex((each) => each.id === id);
  if (view === "") return overview();
  if (view === "papers") return papersView(order);
  if (view === "reviewers") return reviewersView(order);
  if (view === "roster") return rosterView();
  if (view === "changes") return changesView();
  if (view === "search") return searchView(query.get("q") ?? "");
  if (view === "paper" && index >= 0) return paperView(index);
  if (view === "reviewer" && index >= 0) return reviewerView(index);
  return [heading("Not found", "This match has no such paper or reviewer.")];
}

function show() {
  const { view, query } = currentView();
  fill(main, decisionsBar(), drawView(view, query));
  fill(
    nav,
    Object.entries(TABS).map(([tab, label]) =>
      make(
        "a",
        { href: address(tab), ariaCurrent: [view, `${view}s`].includes(tab) ? "page" : null },
        label,
      ),
    ),
  );
  if (view === "search" && document.activeElement === searchBox) return;
  searchBox.value = query.get("q") ?? "";
  main.querySelector("h1")?.focus({ preventScroll: true });
}

const longLists = () => [...main.querySelectorAll(".long")];

/** Notes in the history how far the lists are opened and the page is scrolled, for Back. */
function keepPlace() {
  const rows = longLists().map((list) => list.children[0].children.length);
  history.replaceState({ rows, top: scrollY }, "");
}

function showAtPlace() {
  const { rows = [], top = 0 } = history.state ?? {};
  show();
  longLists().forEach((list, index) => {
    const more = /** @type {HTMLElement} */ (list.lastElementChild);
    while (!more.hidden && list.children[0].children.length < rows[index]) more.click();
  });
  scrollTo(0, top);
}

function showAgain() {
  keepPlace();
  showAtPlace();
}

history.scrollRestoration = "manual";
addEventListener("click", ({ target }) => {
  if (/** @type {Element} */ (target).closest("a[href^='#']")) keepPlace();
});
addEventListener("hashchange", showAtPlace);
addEventListener("decided", showAgain);
addEventListener("storage", () => {
  readDecisions();
  showAgain();
});
addEventListener("beforeunload", (event) => {
  if (decisions.size && !storage.isWorking) event.preventDefault();
});
addEventListener("keydown", ({ key, target, altKey, ctrlKey, metaKey }) => {
  const rel = { ArrowLeft: "prev", ArrowRight: "next" }[key];
  if (!rel || target === searchBox || altKey || ctrlKey || metaKey) return;
  /** @type {HTMLElement | null} */ (main.querySelector(`a[rel=${rel}]`))?.click();
});
Object.assign(searchBox, {
  disabled: false,
  placeholder: "Search",
  ariaLabel: "Search papers and reviewers",
});
searchBox.oninput = () => {
  const href = searchBox.value.trim() ? address("search", [["q", searchBox.value]]) : address("");
  if (location.hash.startsWith("#/search")) history.replaceState(null, "", href);
  else history.pushState(null, "", href);
  show();
  searchBox.focus();
};
searchBox.form?.addEventListener("submit", (event) => {
  event.preventDefault();
  /** @type {HTMLElement | null} */ (main.querySelector(".entry a"))?.click();
});
readDecisions();
showAtPlace();
