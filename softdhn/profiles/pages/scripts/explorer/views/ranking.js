// Who has the most work in a mix of topics, in some years and places, less some people's co-authors.

import { address, button, fill, make, menu, textBox } from "../../shared/dom.js";
import { card, heading, onward, quiet } from "../../shared/layout.js";
import { capital, counted, fold } from "../../shared/words.js";
import { data, nouns, people, topicNamed, topicOrder, topics } from "../data.js";
import { ENOUGH_TO_COMPARE } from "../lookup.js";
import { tint } from "../parts.js";
import { institutionPicker, personPicker } from "../picker.js";
import { pushAddress } from "../router.js";
import { peopleWithId, placeWithId } from "../search.js";
import { rankingList } from "./ranking_list.js";

/** @typedef {import("../lookup.js").Request} Request */

/** What a link asks for, and what it names that is not here. @param {URLSearchParams} query */
function requestOf(query) {
  /** @type {string[]} */
  const unknown = [];
  /** @param {string} key @param {string} noun @param {(id: string) => number[]} find */
  const named = (key, noun, find) =>
    query.getAll(key).flatMap((id) => {
      const found = find(id).filter((each) => each >= 0);
      if (!found.length) unknown.push(`${noun} “${id}”`);
      return found;
    });
  const year = (/** @type {string} */ key) =>
    named(key, "year", (id) => (data.trend && /^[1-9]\d{3}$/.test(id) ? [Number(id)] : []))[0];
  /** @type {Request} */
  const request = {
    chosen: [...new Set(named("topic", nouns.topic[0], (name) => [topicNamed(name)]))],
    circle: [...new Set(named("without", nouns.person[0], peopleWithId))],
    from: year("from"),
    to: year("to"),
    institution: named("institution", "institution", (id) => [
      placeWithId(data.institutions, id),
    ])[0],
    country: named("country", "country", (id) => [placeWithId(data.countries, id)])[0],
  };
  return { request, unknown };
}

/** @param {Request} request */
const rankingAddress = ({ chosen, circle, from, to, institution, country }) =>
  address("ranking", [
    ...chosen.map((topic) => ["topic", topics[topic].name]),
    ...circle.map((person) => ["without", people.ids[person]]),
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
  if (!topics.length) return [heading("Ranking", `It needs ${nouns.topic[1]}.`)];
  const { request, unknown } = requestOf(query);
  if (unknown.length)
    return [
      heading(
        "Not found",
        `This link asks for what this page does not have: ${unknown.join(", ")}.`,
      ),
      onward(rankingAddress(request), "Rank without that"),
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
    !data.positions && narrowing(request, changed),
  );
  return [
    data.positions
      ? heading(
          "Ranking",
          `By expected ${nouns.topic[0]}, or by the share of the ${nouns.topic[1]} that you choose. Those with fewer than ${ENOUGH_TO_COMPARE} come last.`,
        )
      : heading(
          "Who has the most work in it",
          `By the expected number of ${nouns.paper[1]} in the ${nouns.topic[1]} that you choose`,
        ),
    make("div", "split controls-first", controls, results),
  ];
}

/** @param {number[]} list @param {number} thing */
const toggled = (list, thing) =>
  list.includes(thing) ? list.filter((each) => each !== thing) : [...list, thing];

/** @param {Request} request @param {() => void} changed */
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
      `option ${tint(topic)}`,
      make("input", { type: "checkbox", checked: isChosen(topic), onchange }),
      topics[topic].name,
    );
  });
  const filter = textBox(`Filter ${counted(topics.length, nouns.topic)}`, { type: "search" });
  filter.oninput = () => {
    for (const option of options)
      option.hidden = !fold(option.textContent ?? "").includes(fold(filter.value));
  };
  return card(capital(nouns.topic[1]), isLong && filter, make("div", "options", options));
}

/** On a phone these are folded away until one is in use, so that the list is near. @param {Request} request @param {() => void} changed */
function narrowing(request, changed) {
  const hasLimits =
    data.known === "topics" && Boolean(data.trend || data.institutions || data.countries);
  const cards = [hasLimits && limitsCard(request, changed), circlePicker(request, changed)];
  const isUsed = rankingAddress(request) !== rankingAddress({ chosen: request.chosen, circle: [] });
  return make(
    "details",
    { className: "narrowing", open: isUsed || innerWidth > 860 },
    make(
      "summary",
      "",
      hasLimits ? `Years, places and co-${nouns.person[1]}` : `Leave out co-${nouns.person[1]}`,
    ),
    make("div", "stack", cards),
  );
}

/** @param {string} name @param {string} label @param {() => void} remove */
const chip = (name, label, remove) =>
  Object.assign(button(name, remove, "removable"), { ariaLabel: `${label} ${name}` });

/** @param {Request} request @param {() => void} changed */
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
  /** @param {"from" | "to" | "country"} key @param {string} label @param {string[][]} options */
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

/** @param {Request} request @param {() => void} changed */
function circlePicker(request, changed) {
  const members = make("div", "tags");
  const draw = () =>
    fill(
      members,
      request.circle.map((person) => chip(people.names[person], "Put back", () => toggle(person))),
    );
  /** @param {number} person */
  function toggle(person) {
    request.circle = toggled(request.circle, person);
    draw();
    changed();
  }
  draw();
  return card(
    `Leave out co-${nouns.person[1]}`,
    quiet(
      `Those you name, and all who share one of their ${nouns.paper[1]}.` +
        (data.doubtfulPairs.length ? " Two people who may be one count as one." : ""),
    ),
    personPicker(
      `Leave out the co-${nouns.person[1]} of`,
      (person) => !request.circle.includes(person),
      toggle,
    ),
    members,
  );
}
