// Who has the most work in a mix of topics, in some years and places, less some people's co-authors.

import { colourOf } from "../../shared/charts.js";
import {
  address,
  button,
  card,
  fill,
  heading,
  longList,
  make,
  menu,
  onwardLink,
  quietText,
  textBox,
} from "../../shared/dom.js";
import { capitalise, counted, formatNumber, percent, searchKey } from "../../shared/words.js";
import {
  data,
  homeOf,
  meanRating,
  nouns,
  people,
  topicNamed,
  topicOrder,
  topics,
} from "../data.js";
import { ENOUGH_TO_COMPARE, mixOf, ranking } from "../lookup.js";
import { bar, barDownloads, colourClass, legend, personLink, rankedRow } from "../parts.js";
import { institutionPicker, personPicker } from "../picker.js";
import { pushAddress } from "../router.js";
import { activityInWords } from "../rows.js";
import { peopleWithId, placeWithId } from "../search.js";

/** @typedef {import("../lookup.js").RankingRequest} RankingRequest */

/**
 * What a link asks for, and what it names that is not here.
 * @param {URLSearchParams} query
 */
function requestOf(query) {
  /** @type {string[]} */
  const unknown = [];
  /**
   * @param {string} key
   * @param {string} noun
   * @param {(id: string) => number[]} find
   */
  const named = (key, noun, find) =>
    query.getAll(key).flatMap((id) => {
      const found = find(id).filter((each) => each >= 0);
      if (!found.length) unknown.push(`${noun} “${id}”`);
      return found;
    });
  const year = (/** @type {string} */ key) =>
    named(key, "year", (id) => (data.trend && /^[1-9]\d{3}$/.test(id) ? [Number(id)] : []))[0];
  /** @type {RankingRequest} */
  const request = {
    chosen: [...new Set(named("topic", nouns.topic.one, (name) => [topicNamed(name)]))],
    excluded: [...new Set(named("without", nouns.person.one, peopleWithId))],
    from: year("from"),
    to: year("to"),
    institution: named("institution", "institution", (id) => [
      placeWithId(data.institutions, id),
    ])[0],
    country: named("country", "country", (id) => [placeWithId(data.countries, id)])[0],
  };
  return { request, unknown };
}

/** @param {RankingRequest} request */
const rankingAddress = ({ chosen, excluded, from, to, institution, country }) =>
  address("ranking", [
    ...chosen.map((topic) => ["topic", topics[topic].name]),
    ...excluded.map((person) => ["without", people.ids[person]]),
    ...Object.entries({
      from,
      to,
      institution: data.institutions?.ids[institution ?? -1],
      country: data.countries?.ids[country ?? -1],
    })
      .filter(([, value]) => value)
      .map(([key, value]) => [key, String(value)]),
  ]);

/** @param {URLSearchParams} query */
export function rankingView(query) {
  if (!topics.length) return [heading("Ranking", `It needs ${nouns.topic.many}.`)];
  const { request, unknown } = requestOf(query);
  if (unknown.length)
    return [
      heading(
        "Not found",
        `This link asks for what this page does not have: ${unknown.join(", ")}.`,
      ),
      onwardLink(rankingAddress(request), "Rank without that"),
    ];
  const results = make("section", "card");
  function draw() {
    const { title, status, parts } = rankingList(request, 20);
    fill(
      results,
      make("div", "", make("h2", "", title), make("small", { role: "status" }, status)),
      parts,
    );
  }
  function changed() {
    pushAddress(rankingAddress(request));
    draw();
  }
  draw();
  const controls = make(
    "div",
    "stack",
    topicPicker(request, changed),
    !data.positions && filtersPanel(request, changed),
  );
  return [
    data.positions
      ? heading(
          "Ranking",
          `By expected ${nouns.topic.one}, or by the share of the ${nouns.topic.many} that you choose. Those with fewer than ${ENOUGH_TO_COMPARE} come last.`,
        )
      : heading(
          "Who has the most work in it",
          `By the expected number of ${nouns.paper.many} in the ${nouns.topic.many} that you choose`,
        ),
    make("div", "split controls-first", controls, results),
  ];
}

/** @param {number[]} list @param {number} thing */
const toggled = (list, thing) =>
  list.includes(thing) ? list.filter((each) => each !== thing) : [...list, thing];

/** @param {RankingRequest} request @param {() => void} changed */
function topicPicker(request, changed) {
  const isChosen = (/** @type {number} */ topic) => request.chosen.includes(topic);
  const isLong = topics.length > 13;
  const order = isLong
    ? topicOrder().toSorted((a, b) => Number(isChosen(b)) - Number(isChosen(a)))
    : topicOrder();
  const options = order.map((topic) => {
    const onchange = () => {
      request.chosen = toggled(request.chosen, topic);
      changed();
    };
    return make(
      "label",
      `option ${colourClass(topic)}`,
      make("input", { type: "checkbox", checked: isChosen(topic), onchange }),
      topics[topic].name,
    );
  });
  const filter = textBox(`Filter ${counted(topics.length, nouns.topic)}`, { type: "search" });
  filter.oninput = () => {
    for (const option of options)
      option.hidden = !searchKey(option.textContent ?? "").includes(searchKey(filter.value));
  };
  return card(capitalise(nouns.topic.many), isLong && filter, make("div", "options", options));
}

/**
 * On a phone these are folded away until one is in use, so that the list is near.
 * @param {RankingRequest} request
 * @param {() => void} changed
 */
function filtersPanel(request, changed) {
  const hasLimits =
    data.known === "topics" && Boolean(data.trend || data.institutions || data.countries);
  const cards = [hasLimits && limitsCard(request, changed), leftOutPicker(request, changed)];
  const isUsed =
    rankingAddress(request) !== rankingAddress({ chosen: request.chosen, excluded: [] });
  return make(
    "details",
    { className: "narrowing", open: isUsed || innerWidth > 860 },
    make(
      "summary",
      "",
      hasLimits ? `Years, places and co-${nouns.person.many}` : `Leave out co-${nouns.person.many}`,
    ),
    make("div", "stack", cards),
  );
}

/**
 * @param {string} name
 * @param {string} label
 * @param {() => void} remove
 */
const chip = (name, label, remove) =>
  Object.assign(button(name, remove, "removable"), { ariaLabel: `${label} ${name}` });

/** @param {RankingRequest} request @param {() => void} changed */
function limitsCard(request, changed) {
  const { trend, countries, institutions } = data;
  const chosen = make("div", "tags");
  /** @param {"from" | "to" | "institution" | "country"} key @param {string | number} value */
  function set(key, value) {
    request[key] = value === "" ? undefined : Number(value);
    drawChosen();
    changed();
  }
  function drawChosen() {
    const name = institutions?.names[request.institution ?? -1];
    fill(chosen, name && chip(name, "No longer only", () => set("institution", "")));
  }
  /**
   * @param {"from" | "to" | "country"} key
   * @param {string} label
   * @param {string[][]} options
   */
  const limit = (key, label, options) =>
    menu(label, [["", label], ...options], String(request[key] ?? ""), (value) => set(key, value));
  const years = [...new Set([...(trend?.years ?? []), request.from ?? 0, request.to ?? 0])]
    .filter(Boolean)
    .sort((a, b) => b - a)
    .map((year) => [String(year), String(year)]);
  const named = (countries?.names ?? [])
    .map((name, place) => [String(place), name])
    .sort((a, b) => a[1].localeCompare(b[1]));
  const finder =
    institutions &&
    institutionPicker(
      "Only at the institution",
      () => true,
      (place) => set("institution", place),
    );
  if (finder) Object.assign(finder[0], { placeholder: "Any institution" });
  drawChosen();
  return card(
    "Years and places",
    trend && make("div", "pair", limit("from", "From year", years), limit("to", "To year", years)),
    countries && limit("country", "Any country", named),
    finder,
    chosen,
  );
}

/** @param {RankingRequest} request @param {() => void} changed */
function leftOutPicker(request, changed) {
  const members = make("div", "tags");
  const draw = () =>
    fill(
      members,
      request.excluded.map((person) =>
        chip(people.names[person], "Put back", () => toggle(person)),
      ),
    );
  /** @param {number} person */
  function toggle(person) {
    request.excluded = toggled(request.excluded, person);
    draw();
    changed();
  }
  draw();
  return card(
    `Leave out co-${nouns.person.many}`,
    quietText(
      `Those you name, and all who share one of their ${nouns.paper.many}.` +
        (data.doubtfulPairs.length ? " Two people who may be one count as one." : ""),
    ),
    personPicker(
      `Leave out the co-${nouns.person.many} of`,
      (person) => !request.excluded.includes(person),
      toggle,
    ),
    members,
  );
}

/** @param {number} [from] @param {number} [to] */
function yearsInWords(from, to) {
  if (from && to) return from === to ? String(from) : `${from} to ${to}`;
  if (from) return `from ${from}`;
  return to ? `until ${to}` : "";
}

/** @param {RankingRequest} request */
function requestInWords({ chosen, excluded, from, to, institution, country }) {
  const all = data.positions
    ? `Highest expected ${nouns.topic.one}`
    : `All ${mixOf([]).length < topics.length ? "your " : ""}${nouns.topic.many}`;
  return {
    mix: chosen.map((topic) => topics[topic].name).join(" + ") || all,
    years: yearsInWords(from, to),
    place: [data.institutions?.names[institution ?? -1], data.countries?.names[country ?? -1]]
      .filter(Boolean)
      .join(", "),
    without: excluded.length
      ? `${excluded.map((person) => people.names[person]).join("; ")} and their co-${nouns.person.many}`
      : "",
  };
}

/** @param {RankingRequest} request @param {number} step */
export function rankingList(request, step) {
  const { order, scores, shares, counts, leftOut, certain } = ranking(request);
  const { mix, years, place, without } = requestInWords(request);
  const isMean = Boolean(data.positions) && !request.chosen.length;
  const isAll = mixOf(request.chosen).length === topics.length;
  const floor = isMean ? (data.positions?.[0] ?? 0) : 0;
  const scale = order.reduce((top, person) => Math.max(top, scores[person] - floor), 0) || 1;
  const colour = request.chosen.length === 1 ? colourClass(request.chosen[0]) : "tint-0";
  /** @param {number} person */
  function barOf(person) {
    const score = scores[person];
    return {
      name: people.names[person],
      colour: colourOf(colour),
      solid: Math.max((isAll && !data.positions ? score : certain(person)) - floor, 0) / scale,
      total: (score - floor) / scale,
      text: data.positions && !isMean ? percent(score) : formatNumber(score, isMean ? 2 : 1),
    };
  }
  /** @param {number} person @param {number} rank */
  function row(person, rank) {
    const { solid, total, text } = barOf(person);
    const whole = activityInWords(counts[person]);
    const context = isAll || data.positions ? whole : `${percent(shares[person])} of ${whole}`;
    const name = make(
      "span",
      "",
      personLink(person),
      make("small", "", homeOf(data.institutions, person)),
    );
    return rankedRow(rank, name, context, text, bar(colour, solid, total));
  }
  let meaning = `expected ${nouns.paper.many}`;
  if (data.positions) meaning = `share of the chosen ${nouns.topic.many}`;
  if (isMean) meaning = `expected ${nouns.topic.one}`;
  /**
   * The first six are those of `Profiles.rank`.
   * @type {[string, (person: number, rank: number) => string | number][]}
   */
  const columns = [
    ["rank", (_, rank) => rank + 1],
    ["vertex", (person) => people.ids[person]],
    ["name", (person) => people.names[person]],
    ["hyperedges", (person) => counts[person]],
    ["expected", (person) => scores[person]],
    ["share", (person) => shares[person]],
    ["ranked by", () => meaning],
    [`chosen ${nouns.topic.many}`, () => (isMean ? "" : mix)],
  ];
  if (data.positions) columns.push([`expected ${nouns.topic.one}`, meanRating]);
  if (data.institutions)
    columns.push(["institution", (person) => homeOf(data.institutions, person)]);
  if (data.countries) columns.push(["country", (person) => homeOf(data.countries, person)]);
  if (!data.positions)
    columns.push(["years", () => years], ["place", () => place], ["left out", () => without]);
  const table = () => [
    columns.map(([name]) => name),
    ...order.map((person, rank) => columns.map(([, cell]) => cell(person, rank))),
  ];
  const limits = [years, place].filter(Boolean).join(" · ");
  const notes = [
    `By ${meaning}.`,
    limits && `${capitalise(limits)}.`,
    without && `Without ${without}.`,
  ].filter(Boolean);
  const isInferred = !isAll && !data.positions && people.radii.some((radius) => radius !== 0);
  return {
    title: mix,
    status: [
      counted(order.length, nouns.person) +
        (leftOut.size ? `; ${formatNumber(leftOut.size)} left out` : ""),
      limits,
    ]
      .filter(Boolean)
      .join(" · "),
    parts: order.length
      ? [
          isInferred && legend(["known", "known"], ["inferred", "inferred"]),
          longList(order, row, step),
          barDownloads({ title: `Ranking: ${mix}`, file: "ranking", notes, table }, order, barOf),
        ]
      : [quietText("Nobody fits all of that.")],
  };
}
