// The roster as one profile beside the whole field: what it lacks, and who outside would fill that.

import {
  address,
  button,
  card,
  downloadCsv,
  heading,
  longList,
  make,
  quietText,
  twoColumns,
  withSeparators,
} from "../../shared/dom.js";
import { counted, formatNumber, percent } from "../../shared/words.js";
import {
  allTopics,
  data,
  homeOf,
  isOther,
  nouns,
  people,
  sharesIn,
  topics,
  WHOLE,
} from "../data.js";
import { personLink, topicLink } from "../parts.js";
import { changeCard, knownShares, profileCard } from "../profile.js";
import { activityInWords, personRow } from "../rows.js";

export function rosterView() {
  const { roster } = data;
  if (!roster)
    return [heading("Roster", "There is none. Give one to softdhn profile with --roster.")];
  const { verdicts, problems } = roster;
  const [shares, field] = [roster.shares, roster.field].map((table) => sharesIn(table, 0));
  const [lows, highs] = [roster.lows, roster.highs].map((table) => table && sharesIn(table, 0));
  const own = roster.papers;
  const name = "the roster";
  const remarks = verdicts.map((verdict) =>
    ["lacking", "strong"].includes(verdict) ? verdict : "",
  );
  const explanation = `Over the ${activityInWords(own.length)} of its ${counted(roster.people.length, nouns.person)}, each counted once.`;
  return [
    heading(
      "Roster",
      withSeparators([
        counted(roster.people.length, nouns.person),
        activityInWords(own.length),
        problems.length > 0 &&
          `${counted(problems.length, { one: "name", many: "names" })} not matched`,
      ]),
    ),
    twoColumns(
      [
        shares.length > 0 &&
          profileCard(
            { name, shares, lows, highs, field, remarks, known: knownShares(own, own.length) },
            explanation,
          ),
        shares.length > 0 && gapsCard(roster),
        changeCard(name, own),
      ],
      [
        problems.length > 0 && problemsCard(problems),
        card(
          "Members",
          longList(roster.people, (person) => personRow(person), 12),
        ),
      ],
    ),
  ];
}

/** @param {Roster} roster */
function gapsCard(roster) {
  const { gaps, shares, field } = roster;
  const table = () => [
    [
      nouns.topic.one,
      "vertex",
      "name",
      "institution",
      `expected ${nouns.paper.many}`,
      `${nouns.paper.many} with the roster`,
    ],
    ...gaps.flatMap(({ topic, outsiders }) =>
      outsiders.map(({ person, expected, joint }) => [
        topics[topic].name,
        people.ids[person],
        people.names[person],
        homeOf(data.institutions, person),
        expected,
        joint,
      ]),
    ),
  ];
  const sections = gaps.flatMap(({ topic, outsiders }) => [
    make(
      "h3",
      "",
      topicLink(topic),
      make(
        "small",
        "",
        ` ${percent(shares[topic] / WHOLE)} of its work, and ${percent(field[topic] / WHOLE)} of the field’s`,
      ),
    ),
    longList(
      outsiders,
      ({ person, expected, joint }) =>
        make(
          "li",
          "entry",
          make(
            "div",
            "",
            personLink(person),
            make(
              "small",
              "",
              withSeparators([
                homeOf(data.institutions, person),
                joint > 0 && `${activityInWords(joint)} with the roster`,
              ]),
            ),
          ),
          make("small", "whole", `${formatNumber(expected, 1)} ${nouns.paper.many}`),
        ),
      4,
    ),
  ]);
  return card(
    "What it lacks, and who outside would fill that",
    sections,
    quietText(thinnerInWords(roster)),
    gaps.length > 0 &&
      make(
        "p",
        "saving",
        "Download",
        button("CSV", () => downloadCsv("roster-gaps.csv", table()), "plain"),
      ),
  );
}

/**
 * Of the topics that it does not lack, those whose whole range lies below the field.
 * @param {Roster} roster
 */
export function thinnerInWords({ gaps, field, highs, verdicts }) {
  if (!highs) return "That cannot be told until the accuracy is known.";
  const thinner = allTopics
    .filter((topic) => highs[topic] < field[topic] && !verdicts[topic] && !isOther(topic))
    .map((topic) => topics[topic].name);
  const other = gaps.length ? "other " : "";
  if (!thinner.length)
    return `It is not clearly thinner than the field in any ${other}${nouns.topic.one}.`;
  return `It is thinner than the field in ${thinner.join("; ")}, but not by enough to lack ${thinner.length > 1 ? "them" : "it"}: that takes under half the field’s odds.`;
}

/** @param {Roster["problems"]} problems */
const problemsCard = (problems) =>
  card(
    "Not matched",
    quietText("These are left out, not guessed. Give each by its id or ORCID."),
    longList(
      problems,
      ({ entry, problem, candidates }) =>
        make(
          "li",
          "entry",
          make(
            "div",
            "",
            make("a", { href: address("search", [["q", entry]]) }, entry),
            make("small", "", withSeparators([problem, candidates], ": ")),
          ),
        ),
      6,
    ),
  );
