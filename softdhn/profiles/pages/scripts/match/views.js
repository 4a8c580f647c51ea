// The overview, the lists, and the views of one paper and one reviewer.

import {
  address,
  card,
  heading,
  longList,
  make,
  notice,
  quietText,
  tabLinks,
  twoColumns,
  withSeparators,
} from "../shared/dom.js";
import { counted, formatNumber, percent, searchKey } from "../shared/words.js";
import {
  allPapers,
  bestScore,
  cautions,
  crowded,
  papers,
  people,
  reviewers,
  roster,
  runnerUpFor,
  summary,
  unchecked,
  weak,
  weakBelow,
  weakPapers,
} from "./data.js";
import { assignedRow } from "./acting.js";
import { assignedTo, reviewersOf } from "./decisions.js";
import {
  affinity,
  candidateRow,
  entry,
  load,
  paperAddress,
  paperLink,
  paperRow,
  PAPERS,
  reviewerAddress,
  reviewerLink,
  reviewerRow,
  taskRow,
} from "./rows.js";

const STEP = 50;
const WEAK = `No reviewer's affinity is above ${formatNumber(weakBelow, 2)}, which is low for these people and papers.`;

const CROWDED = "The reviewers who are close are full. To use them, raise --load and start anew.";

/** The order in which each list was last shown. Previous and Next follow it. */
const orders = { papers: "", reviewers: "" };

const papersInOrder = () =>
  orders.papers === "affinity"
    ? allPapers.toSorted((a, b) => bestScore(a) - bestScore(b))
    : allPapers;

const reviewersInOrder = () =>
  orders.reviewers === "load"
    ? reviewers.toSorted((a, b) => assignedTo[b].length - assignedTo[a].length)
    : reviewers;

export function overview() {
  const forced = allPapers.filter((paper) => reviewersOf(paper).some((one) => one[5]));
  const loads = Map.groupBy(reviewers, (person) => assignedTo[person].length);
  const most = Math.max(...[...loads.values()].map((some) => some.length));
  const rows = [...loads]
    .sort(([a], [b]) => a - b)
    .map(([count, some]) => {
      const filled = make("i");
      filled.style.width = `${(100 * some.length) / most}%`;
      return make(
        "li",
        "load",
        counted(count, PAPERS),
        make("span", "", filled),
        formatNumber(some.length),
      );
    });
  return [
    heading(
      "Reviewers for new papers",
      "Confidential: this file holds the papers' titles, abstracts and authors.",
    ),
    ...cautions.map((caution) => notice(caution)),
    twoColumns(
      [
        card(
          "The match",
          make("p", "verdict", summary[0]),
          summary.slice(1).map((line) => make("p", "", line)),
          make(
            "a",
            { className: "onward", href: paperAddress(papersInOrder()[0]) },
            "Go through the papers",
          ),
        ),
        listCard("Forced in spite of a conflict", "", forced, paperRow),
        listCard("Crowded out", CROWDED, crowded, paperRow),
        weak.length > 0 && card("Weak matches", quietText(WEAK), longList(weak, paperRow, 10)),
      ],
      [card("Reviewers by load", make("ul", "rows", rows))],
    ),
  ];
}

/**
 * @param {string} view
 * @param {string[]} choices the first is the default
 * @param {string} order
 */
const orderTabs = (view, choices, order) => {
  const href = (/** @type {string} */ each) => address(view, [["by", each]]);
  return tabLinks(
    choices.map((each) => [href(each), `By ${each}`]),
    href(choices.includes(order) ? order : choices[0]),
  );
};

/** @param {string} order */
export function papersView(order) {
  orders.papers = order;
  return [
    heading(
      "Papers",
      `${counted(papers.length, PAPERS)}, with their reviewers and the best one's affinity`,
    ),
    make(
      "section",
      "card",
      orderTabs("papers", ["order", "affinity"], order),
      longList(papersInOrder(), paperRow, STEP),
    ),
  ];
}

/** @param {string} order */
export function reviewersView(order) {
  orders.reviewers = order;
  return [
    heading(
      "Reviewers",
      `${counted(reviewers.length, { one: "person", many: "people" })}, with their loads`,
    ),
    make(
      "section",
      "card",
      orderTabs("reviewers", ["name", "load"], order),
      longList(reviewersInOrder(), reviewerRow, STEP),
    ),
  ];
}

export function rosterView() {
  /** @param {MatchContents["roster"][number]} line */
  const row = ({ written, person, note }) =>
    entry([written], [reviewerLink(person), note], make("small", "", load(person)));
  return [
    heading(
      "Roster",
      `${counted(roster.length, { one: "line", many: "lines" })}, and who each was taken for`,
    ),
    make("section", "card", longList(roster, row, STEP)),
  ];
}

/**
 * Links to the one before and the one after.
 * @param {number[]} all
 * @param {number} own
 * @param {(one: number) => string} href
 */
function steps(all, own, href) {
  const index = all.indexOf(own);
  const step = (
    /** @type {number} */ to,
    /** @type {string} */ rel,
    /** @type {string} */ label,
  ) => (to in all ? make("a", { href: href(all[to]), rel }, label) : make("span"));
  return (
    index >= 0 &&
    make(
      "div",
      "steps",
      step(index - 1, "prev", "← Previous"),
      make("small", "", `${formatNumber(index + 1)} of ${formatNumber(all.length)}`),
      step(index + 1, "next", "Next →"),
    )
  );
}

/**
 * @template Item
 * @param {string} title
 * @param {string} hint
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} row
 */
const listCard = (title, hint, items, row) =>
  items.length > 0 && card(title, hint && quietText(hint), longList(items, row, 8));

/** @param {number} paper */
export function paperView(paper) {
  const {
    id,
    title,
    authors,
    abstract,
    topics,
    assigned,
    runnersUp,
    outsiders,
    conflicts,
    conflictCount,
  } = papers[paper];
  const more =
    conflictCount > conflicts.length
      ? `The closest of ${formatNumber(conflictCount)}; conflicts.csv has them all.`
      : "";
  return [
    steps(papersInOrder(), paper, paperAddress),
    heading(title, withSeparators([id, authors.join("; ")])),
    weakPapers.has(paper) && notice(`A weak match. ${WEAK}`),
    crowded.includes(paper) && notice(CROWDED),
    unchecked.includes(paper) &&
      notice("Authors are missing, so any conflict with them is known only from your list."),
    twoColumns(
      [
        listCard(
          "Reviewers",
          "Each with their own papers that are nearest to this one.",
          assigned,
          (one) => assignedRow(paper, one),
        ),
        listCard("Outsiders who would fit", "They are not on the roster.", outsiders, (one) =>
          candidateRow(one, 2),
        ),
        listCard(
          "Runners-up",
          "",
          runnersUp.filter((one) => !reviewersOf(paper).includes(one)),
          (one) => candidateRow(one, 1),
        ),
      ],
      [
        (abstract || topics.length > 0) &&
          card(
            "About",
            quietText(
              withSeparators(
                topics.map(([name, probability]) => `${name}\u00a0${percent(probability)}`),
              ),
            ),
            make("p", "abstract", abstract),
          ),
        listCard("Conflicts", more, conflicts, ([person, score, reason]) =>
          entry([reviewerLink(person)], [reason], affinity(score)),
        ),
      ],
    ),
  ];
}

/** @param {number} person */
export function reviewerView(person) {
  const { name, home, papers: own } = people[person];
  const conflicts = allPapers.flatMap((paper) =>
    papers[paper].conflicts
      .filter(([one]) => one === person)
      .map(([, score, reason]) => ({ paper, score, reason })),
  );
  return [
    steps(reviewersInOrder(), person, reviewerAddress),
    heading(
      name,
      withSeparators([home, `${load(person)} to review`, `${formatNumber(own)} of their own`]),
    ),
    twoColumns(
      [
        listCard(
          "To review",
          "Each with their own papers that are nearest to it.",
          assignedTo[person],
          (task) => taskRow(task, 3),
        ) || card("To review", quietText("Nothing.")),
      ],
      [
        listCard("Runner-up for", "", runnerUpFor[person], (task) => taskRow(task, 1)),
        listCard("Conflicts", "", conflicts, ({ paper, score, reason }) =>
          entry([paperLink(paper)], [reason], affinity(score)),
        ),
      ],
    ),
  ];
}

/** @type {string[][]} */
let searched;

/** @param {string} query */
export function searchView(query) {
  searched ??= [
    papers.map(({ id, title, authors }) => searchKey(`${id} ${title} ${authors}`)),
    people.map(({ id, name }) => searchKey(`${id} ${name}`)),
  ];
  const words = searchKey(query).split(" ");
  const [somePapers, somePeople] = searched.map((texts) =>
    [...texts.keys()].filter((index) => words.every((word) => texts[index].includes(word))),
  );
  const numbered = allPapers.filter((paper) => searchKey(papers[paper].id) === searchKey(query));
  if (numbered.length)
    return [heading("Search", `For “${query}”`), listCard("Papers", "", numbered, paperRow)];
  return [
    heading(
      "Search",
      somePapers.length + somePeople.length ? `For “${query}”` : `Nothing matches “${query}”.`,
    ),
    listCard("Reviewers", "", somePeople, reviewerRow),
    listCard("Papers", "", somePapers, paperRow),
  ];
}
