// Who has the most work in a topic or a mix of topics, less some people's co-authors.

import { address, button, downloadCsv, fill, longList, make } from "../shared/dom.js";
import { card, heading } from "../shared/layout.js";
import { capital, counted, figure, fold, percent } from "../shared/words.js";
import {
  allTopics,
  data,
  ENOUGH_TO_COMPARE,
  find,
  knownPapers,
  people,
  ranking,
  sum,
  topics,
  withColleagues,
} from "./data.js";
import { partialNotice } from "./overview.js";
import { activity, bar, legend, nouns, personLink, tint, topicOrder } from "./parts.js";

/** @param {URLSearchParams} query */
export function rankingView(query) {
  const chosen = new Set(
    allTopics.filter((topic) => query.getAll("topic").includes(topics[topic].name)),
  );
  const circle = new Set(
    query
      .getAll("without")
      .map((id) => people.ids.indexOf(id))
      .filter((person) => person >= 0),
  );
  const results = make("section", "card");
  const draw = () => fill(results, rankingList([...chosen], [...circle]));
  function changed() {
    const pairs = [
      ...[...chosen].map((topic) => ["topic", topics[topic].name]),
      ...[...circle].map((person) => ["without", people.ids[person]]),
    ];
    history.pushState(null, "", address("ranking", pairs));
    draw();
  }
  draw();
  const controls = make(
    "div",
    "stack",
    topicPicker(chosen, changed),
    !data.positions && circlePicker(circle, changed),
  );
  return [
    data.positions
      ? heading(
          "Ranking",
          `By expected ${nouns.topic[0]}, or by the share of the ${nouns.topic[1]} that you choose. ` +
            `Those with fewer than ${ENOUGH_TO_COMPARE} come last.`,
        )
      : heading(
          "Who has the most work in it",
          `By the expected number of ${nouns.paper[1]} in the ${nouns.topic[1]} that you choose`,
        ),
    partialNotice(),
    make("div", "split controls-first", controls, results),
  ];
}

/** @param {number[]} chosen @param {number[]} circle */
function rankingList(chosen, circle) {
  const leftOut = withColleagues(circle);
  const { order, scores, shares } = ranking(chosen, leftOut);
  const mix = chosen.length ? chosen : allTopics;
  const isMean = Boolean(data.positions) && !chosen.length;
  const floor = isMean ? (data.positions?.[0] ?? 0) : 0;
  const scale = order.reduce((top, person) => Math.max(top, scores[person] - floor), 0) || 1;
  const colour = chosen.length === 1 ? tint(chosen[0]) : "tint-0";
  /** @param {number} person @param {number} place */
  function row(person, place) {
    const [score, known] = [scores[person], knownPapers(person)];
    const isSolid = data.positions || people.radii[person] === 0;
    const solid = isSolid ? score : sum(mix.map((topic) => known[topic]));
    const shown = data.positions && !isMean ? percent(score) : figure(score, isMean ? 2 : 1);
    const context =
      chosen.length && !data.positions
        ? `${percent(shares[person])} of ${activity(person)}`
        : activity(person);
    return make(
      "li",
      "measure ranked",
      make("span", "place", figure(place + 1)),
      personLink(person),
      make("span", "amount", make("small", "", context), make("b", "", shown)),
      bar(colour, (solid - floor) / scale, (score - floor) / scale),
    );
  }
  const save = () =>
    downloadCsv("ranking.csv", [
      ["rank", "vertex", "name", "hyperedges", "expected", "share"],
      ...order.map((person, place) => [
        place + 1,
        people.ids[person],
        people.names[person],
        people.counts[person],
        scores[person],
        chosen.length ? shares[person] : 1,
      ]),
    ]);
  const title =
    chosen.map((topic) => topics[topic].name).join(" + ") ||
    (isMean ? `Highest expected ${nouns.topic[0]}` : `All ${nouns.topic[1]}`);
  const status =
    counted(order.length, nouns.person) +
    (leftOut.size ? `; ${figure(leftOut.size)} left out` : "");
  return [
    make(
      "div",
      "bar-above",
      make("div", "", make("h2", "", title), make("small", { role: "status" }, status)),
      button("Download CSV", save),
    ),
    !data.positions &&
      people.radii.some((radius) => radius !== 0) &&
      legend(["known", "known"], ["inferred", "inferred"]),
    longList(order, row, 20),
  ];
}

/** @param {Set<number>} chosen @param {() => void} changed */
function topicPicker(chosen, changed) {
  const isLong = topics.length > 12;
  const order = isLong
    ? topicOrder.toSorted((a, b) => Number(chosen.has(b)) - Number(chosen.has(a)))
    : topicOrder;
  const options = order.map((topic) => {
    const onchange = () => {
      if (!chosen.delete(topic)) chosen.add(topic);
      changed();
    };
    return make(
      "label",
      `option ${tint(topic)}`,
      make("input", { type: "checkbox", checked: chosen.has(topic), onchange }),
      topics[topic].name,
    );
  });
  const hint = `Filter ${counted(topics.length, nouns.topic)}`;
  const filter = make("input", { type: "search", placeholder: hint, ariaLabel: hint });
  filter.oninput = () => {
    for (const option of options)
      option.hidden = !fold(option.textContent ?? "").includes(fold(filter.value));
  };
  return card(capital(nouns.topic[1]), isLong && filter, make("div", "options", options));
}

/** @param {Set<number>} circle @param {() => void} changed */
function circlePicker(circle, changed) {
  const [matches, members] = [make("div", "matches"), make("div", "tags")];
  const box = make("input", {
    type: "search",
    placeholder: "Type a name",
    ariaLabel: `Leave out the co-${nouns.person[1]} of`,
  });
  /** @param {number} person */
  function toggle(person) {
    if (!circle.delete(person)) circle.add(person);
    box.value = "";
    box.focus();
    draw();
    changed();
  }
  function draw() {
    const found = box.value.trim() ? find(box.value).filter((person) => !circle.has(person)) : [];
    fill(
      matches,
      found
        .slice(0, 5)
        .map((person) =>
          button(`${people.names[person]} · ${activity(person)}`, () => toggle(person)),
        ),
    );
    fill(
      members,
      [...circle].map((person) =>
        Object.assign(
          button(people.names[person], () => toggle(person), "removable"),
          { ariaLabel: `Put back ${people.names[person]}` },
        ),
      ),
    );
  }
  box.oninput = draw;
  box.onkeydown = (event) => {
    if (event.key === "Enter") matches.querySelector("button")?.click();
  };
  draw();
  return card(
    `Leave out co-${nouns.person[1]}`,
    make("p", "quiet", `Those you name, and all who share one of their ${nouns.paper[1]}.`),
    box,
    matches,
    members,
  );
}
