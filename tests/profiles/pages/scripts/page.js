// The explorer's logic with no browser, on contents that are written out by hand.

// data.js reads the page as it loads, and here finds no contents in it.
globalThis.document = { getElementById: () => null, querySelector: () => null };
globalThis.history = {};

const SCRIPTS = "../../../../softdhn/profiles/pages/scripts";

/** A module of the pages, such as "explorer/search". */
export const script = (name) => import(`${SCRIPTS}/${name}.js`);

const { setContents, WHOLE } = await script("explorer/data");

/** Gives the page these people and papers. What a row leaves out is blank. */
export function setPage({ people, papers = [], topics = [], ...more }) {
  const column = (rows, name, blank) => rows.map((row) => row[name] ?? blank);
  const whole = (share) => Math.round(share * WHOLE);
  const papersBy = (person) => papers.filter((paper) => paper.people.includes(person));
  setContents({
    topics: topics.map((name) => ({ name })),
    known: "topics",
    nouns: { paper: { one: "paper", many: "papers" }, topic: { one: "topic", many: "topics" } },
    positions: null,
    doubtfulPairs: [],
    people: {
      ids: people.map((person, index) => person.id ?? `v${index}`),
      names: column(people, "name"),
      spellings: column(people, "spellings", ""),
      formerIds: column(people, "formerIds", ""),
      orcids: column(people, "orcid", ""),
      counts: people.map((person, index) => person.count ?? papersBy(index).length),
      shares: column(people, "shares", []).flat().map(whole),
      radii: column(people, "radius", null),
      known: people.map((_, index) => papersBy(index).filter((paper) => paper.known).length),
    },
    papers: {
      ids: column(papers, "id", ""),
      titles: column(papers, "title", ""),
      dois: column(papers, "doi", ""),
      known: column(papers, "known", false),
      people: column(papers, "people"),
      years: column(papers, "year", 0),
      topics: papers.map(({ topic }) => [[topics.indexOf(topic), WHOLE]]),
    },
    ...more,
  });
}
