import assert from "node:assert/strict";
import { test } from "node:test";

import { script, setPage } from "./page.js";

const { papersIndex, peopleIndex, peopleWithId, search } = await script("explorer/search");

/** The names that `query` finds among `people`, the best first. */
function found(people, query, more = {}) {
  setPage({ people, ...more });
  return search(peopleIndex(), query).found.map((person) => people[person].name);
}

const PEOPLE = [
  { name: "Vandersmissenberg, Anna Beatrix", spellings: "Missenberg, A.B." },
  { name: "Łęcka, Søren", orcid: "0000-0001-0000-0007" },
  { name: "O'Dask, Rune", id: "scopus:7" },
  { name: "Marsh, C." },
  { name: "Marsh, Cyril C." },
  { name: "Tarn, Xiao-Ming" },
  { name: "Fell, Jiwoo" },
];

for (const [query, ...names] of [
  ["Anna Vandersmissenberg", "Vandersmissenberg, Anna Beatrix"],
  ["Vandersmissenberg AB", "Vandersmissenberg, Anna Beatrix"],
  ["A. B. Vandersmissenberg", "Vandersmissenberg, Anna Beatrix"],
  ["Missenberg, A.B.", "Vandersmissenberg, Anna Beatrix"],
  ["lecka soren", "Łęcka, Søren"],
  ["0000-0001-0000-0007", "Łęcka, Søren"],
  ["https://orcid.org/0000-0001-0000-0007?lang=en", "Łęcka, Søren"],
  ["orcid.org/0000-0001-0000-0007", "Łęcka, Søren"],
  ["Xiaoming Tarn", "Tarn, Xiao-Ming"],
  ["Xiao Ming Tarn", "Tarn, Xiao-Ming"],
  ["Ji-Woo Fell", "Fell, Jiwoo"],
  ["odask", "O'Dask, Rune"],
  ["scopus:7", "O'Dask, Rune"],
  ["Clara Marsh", "Marsh, C."],
  ["zzz"],
]) {
  test(`“${query}” finds ${names.join(" and ") || "nobody"}`, () => {
    assert.deepEqual(found(PEOPLE, query), names);
  });
}

test("a film whose title is a number comes before a sequel, and before the film with that id", () => {
  const films = [
    { id: "300", name: "Quiz (1994)" },
    { id: "52", name: "300: Rise (2014)" },
    { id: "51", name: "300 (2006)" },
  ];
  const names = found(films, "300", { positions: [1, 5] });
  assert.deepEqual(names, ["300 (2006)", "300: Rise (2014)", "Quiz (1994)"]);
});

test("an id leads to its holder, or else to all who have its papers now", () => {
  setPage({
    people: [
      { id: "a", formerIds: "old; older; b" },
      { id: "b", formerIds: "old" },
    ],
  });
  assert.deepEqual(["b", "older", "old", "c"].map(peopleWithId), [[1], [0], [0, 1], []]);
});

for (const [query, first] of [
  ["The Harbour", "Harbour, The (1972)"],
  ["harbour, the", "Harbour, The (1972)"],
  ["The Harbour (1972)", "Harbour, The (1972)"],
  ["harbour", "Harbour, The (1972)"],
  ["mothman", "Moth-Man (2002)"],
  ["the", "The Harbour Master (1990)"],
]) {
  test(`the first film for “${query}” is ${first}`, () => {
    const names = ["The Harbour Master (1990)", "Harbour, The (1972)", "Moth-Man (2002)"];
    const films = names.map((name) => ({ name }));
    assert.equal(found(films, query, { positions: [1, 5] })[0], first);
  });
}

test("a DOI is found in any case and in any link, whether or not it is the paper's id", () => {
  const papers = [{ id: "10.1000/ab(1)c+d" }, { id: "WOS:1", doi: "10.2000/ab(1)c+d" }];
  setPage({ people: [], papers });
  for (const [paper, prefix] of ["10.1000", "10.2000"].entries())
    for (const query of [
      `${prefix}/AB(1)C+D`,
      `DOI: ${prefix}/ab(1)c+d.`,
      `https://doi.org/${prefix}/AB(1)C+D`,
      `http://dx.doi.org/${prefix}%2Fab%281%29c%2Bd?via=100%`,
      `(doi:${prefix}/ab(1)c+d).`,
      `[${prefix}/ab(1)c+d]`,
      `https://publisher.example/articles/${prefix}/ab(1)c+d/full`,
      `https://publisher.example/content/pdf/${prefix}/ab(1)c+d.pdf`,
    ])
      assert.deepEqual(search(papersIndex(), query).found, [paper], query);
  assert.deepEqual(search(papersIndex(), "wos:1").found, [1]);
});
