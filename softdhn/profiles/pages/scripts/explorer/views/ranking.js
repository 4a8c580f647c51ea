// Who, or which place, has the most work in a mix of topics, within some limits.

import { fill, heading, make, notice, tabLinks } from "../../shared/dom.js";
import { capitalise } from "../../shared/words.js";
import { data, nouns, topics } from "../data.js";
import { filtersPanel, topicPicker } from "../filters.js";
import { ENOUGH_TO_COMPARE } from "../lookup.js";
import { PLACE_KINDS } from "../parts.js";
import { neverFoundWarning, rankedPeople, rankedPlaces } from "../ranked.js";
import { refusal, requestAddress, requestOf } from "../request.js";
import { pushAddress } from "../router.js";

/** @typedef {"ranking" | import("../parts.js").PlaceKind} RankingView of people, or of places */

/** @param {RankingView} view @param {URLSearchParams} query */
export function rankingView(view, query) {
  const isOfPeople = view === "ranking";
  if (isOfPeople && !topics.length) return [heading("Ranking", `It needs ${nouns.topic.many}.`)];
  if (!isOfPeople && !data[view]) return [heading(capitalise(view), "This export holds none.")];
  const { request, unknown } = requestOf(query);
  const possible = requestFor(view, request);
  if (possible.chosen.length < request.chosen.length) unknown.push(`${nouns.topic.many} of places`);
  if (possible.excluded.length < request.excluded.length)
    unknown.push(`co-${nouns.person.many} of places`);
  if (unknown.length) return refusal(unknown, requestAddress(view, possible));

  const results = make("section", "card");
  const switcher = make("div");
  function draw() {
    const { title, status, parts } = isOfPeople
      ? rankedPeople(request, 20)
      : rankedPlaces(view, request, 25);
    const warning = neverFoundWarning(request.chosen);
    fill(
      results,
      make("div", "", make("h2", "", title), make("small", { role: "status" }, status)),
      warning && notice(warning),
      parts,
    );
    fill(switcher, rankingTabs(view, request));
  }
  function changed() {
    pushAddress(requestAddress(view, request));
    draw();
  }
  draw();
  const controls = make(
    "div",
    "stack",
    hasTopics(view) && topicPicker(request, changed),
    filtersPanel(request, isOfPeople, changed),
  );
  return [
    make("div", "bar-above", rankingHeading(view), switcher),
    make("div", "split controls-first", controls, results),
  ];
}

/**
 * Places have topics only if their papers do.
 * @param {RankingView} view
 */
const hasTopics = (view) => Boolean(view === "ranking" ? topics.length : data[view]?.shares.length);

/**
 * As much of a request as a view can answer.
 * @param {RankingView} view
 * @param {import("../lookup.js").RankingRequest} request
 */
const requestFor = (view, request) => ({
  ...request,
  chosen: hasTopics(view) ? request.chosen : [],
  excluded: view === "ranking" ? request.excluded : [],
});

/**
 * The same request of people, institutions and countries.
 * @param {RankingView} view
 * @param {import("../lookup.js").RankingRequest} request
 */
function rankingTabs(view, request) {
  const addressOf = (/** @type {RankingView} */ each) =>
    requestAddress(each, requestFor(each, request));
  const tabs = PLACE_KINDS.filter((kind) => data[kind]).map((kind) => [
    addressOf(kind),
    capitalise(kind),
  ]);
  if (topics.length) tabs.unshift([addressOf("ranking"), capitalise(nouns.person.many)]);
  return tabs.length > 1 && tabLinks(tabs, addressOf(view));
}

/** @param {RankingView} view */
function rankingHeading(view) {
  const byTopics = `By the expected number of ${nouns.paper.many} in the ${nouns.topic.many} that you choose`;
  if (view !== "ranking")
    return heading(capitalise(view), hasTopics(view) ? byTopics : `By their ${nouns.paper.many}`);
  if (!data.positions) return heading("Who has the most work in it", byTopics);
  return heading(
    "Ranking",
    `By expected ${nouns.topic.one}, or by the share of the ${nouns.topic.many} that you choose. Those with fewer than ${ENOUGH_TO_COMPARE} come last, unless you limit the number.`,
  );
}
