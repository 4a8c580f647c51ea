// The controls of a request: topics, years, places, numbers of papers and people to leave out.

import { button, card, fill, make, menu, quietText, textBox } from "../shared/dom.js";
import { capitalise, counted, searchKey } from "../shared/words.js";
import { activityNoun, data, nouns, people, topicOrder, topics } from "./data.js";
import { colourClass } from "./parts.js";
import { institutionPicker, personPicker } from "./picker.js";
import { refusal, requestAddress, requestOf } from "./request.js";
import { pushAddress } from "./router.js";
import { currentSpan } from "./span.js";

/** @typedef {import("./lookup.js").RankingRequest} RankingRequest */

/** @param {number[]} list @param {number} thing */
const toggled = (list, thing) =>
  list.includes(thing) ? list.filter((each) => each !== thing) : [...list, thing];

/** @param {RankingRequest} request @param {() => void} changed */
export function topicPicker(request, changed) {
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
 * @param {boolean} isOfPeople
 * @param {() => void} changed
 */
export function filtersPanel(request, isOfPeople, changed) {
  const hasLimits = !data.positions && Boolean(data.trend || data.institutions || data.countries);
  const hasColleagues = isOfPeople && !data.positions;
  const cards = [
    hasLimits && limitsCard(request, changed),
    countsCard(request, changed),
    hasColleagues && leftOutPicker(request, changed),
  ];
  const names = [
    hasLimits && "years, places",
    `number of ${activityNoun().many}`,
    hasColleagues && `co-${nouns.person.many}`,
  ];
  const isUsed =
    requestAddress("", request) !== requestAddress("", { chosen: request.chosen, excluded: [] });
  return make(
    "details",
    { className: "narrowing", open: isUsed || innerWidth > 860 },
    make("summary", "", capitalise(names.filter(Boolean).join(", "))),
    make("div", "stack", cards),
  );
}

/**
 * Has a control's value set a limit, or with "" lift it.
 * @param {RankingRequest} request
 * @param {"from" | "to" | "institution" | "country" | "fewest" | "most"} key
 * @param {() => void} changed
 */
const setter = (request, key, changed) => (/** @type {string | number} */ value) => {
  request[key] = value === "" ? undefined : Number(value);
  changed();
};

/** @param {RankingRequest} request @param {() => void} changed */
function spanMenus(request, changed) {
  const years = [...new Set([...(data.trend?.years ?? []), request.from ?? 0, request.to ?? 0])]
    .filter(Boolean)
    .sort((a, b) => b - a)
    .map((year) => [String(year), String(year)]);
  /** @param {"from" | "to"} key @param {string} label */
  const end = (key, label) =>
    menu(label, [["", label], ...years], String(request[key] ?? ""), setter(request, key, changed));
  return data.trend && make("div", "pair", end("from", "From year"), end("to", "To year"));
}

/**
 * The view of one topic or place, with menus for its span of years.
 * @param {string} view
 * @param {URLSearchParams} query
 * @param {(span: RankingRequest) => HTMLElement[]} parts its heading, and what is under that
 */
export function viewWithSpan(view, query, parts) {
  const { request, unknown } = requestOf(new URLSearchParams(currentSpan()));
  const here = () => requestAddress(view, request, [["id", query.get("id") ?? ""]]);
  if (unknown.length) return refusal(unknown, here());
  const above = make("div", "bar-above", make("hgroup"), spanMenus(request, changed));
  const below = make("div", "stack");
  function draw() {
    const [title, ...rest] = parts(request);
    above.firstChild?.replaceWith(title);
    fill(below, rest);
  }
  function changed() {
    pushAddress(here());
    draw();
  }
  draw();
  return [above, below];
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
  const { countries, institutions } = data;
  const chosen = make("div", "tags");
  const setInstitution = setter(request, "institution", () => {
    drawChosen();
    changed();
  });
  function drawChosen() {
    const name = institutions?.names[request.institution ?? -1];
    fill(chosen, name && chip(name, "No longer only", () => setInstitution("")));
  }
  const named = (countries?.names ?? [])
    .map((name, place) => [String(place), name])
    .sort((a, b) => a[1].localeCompare(b[1]));
  const finder =
    institutions && institutionPicker("Only at the institution", () => true, setInstitution);
  if (finder) Object.assign(finder[0], { placeholder: "Any institution" });
  drawChosen();
  return card(
    "Years and places",
    spanMenus(request, changed),
    countries &&
      menu(
        "Any country",
        [["", "Any country"], ...named],
        String(request.country ?? ""),
        setter(request, "country", changed),
      ),
    finder,
    chosen,
  );
}

/** @param {RankingRequest} request @param {() => void} changed */
function countsCard(request, changed) {
  /** @param {"fewest" | "most"} key @param {string} label */
  function end(key, label) {
    const set = setter(request, key, changed);
    const box = make("input", { type: "number", min: "0", value: String(request[key] ?? "") });
    box.oninput = () => box.reportValidity() && set(box.value);
    return make("label", "", make("small", "", label), box);
  }
  return card(
    `Number of ${activityNoun().many}`,
    make("div", "pair", end("fewest", "At least"), end("most", "At most")),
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
