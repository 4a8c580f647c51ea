// What pages/contents.py and pages/explorer.py put in the page. A share is a whole number of
// ten-thousandths, and a table of shares has a row of topics for each of its subjects. A list in a
// text is joined by "; ".

/** A topic's index in `topics`, and its share. */
type Guess = [topic: number, share: number];

/** The topic whose share moved most between the papers before the year `split` and the rest. */
type Change = [split: number, topic: number, before: number, after: number, verdict: string];

type Noun = { one: string; many: string };

interface Contents {
  title: string;
  /** The project's id, which tells its answers in the browser from another's. */
  key: string;
  /** Of the last decision that the model has learned from. */
  revision: number;
  /** What the user knew. */
  known: "topics" | "histograms" | "ratings" | "nothing";
  nouns: Record<"person" | "paper" | "topic", Noun>;
  totals: { people: number; papers: number };
  trust: Trust;
  topics: Topic[];
  /** The value of each rating, if the topics are ratings. */
  positions: number[] | null;
  people: People;
  papers: Papers;
  institutions: Places | null;
  countries: Places | null;
  trend: Trend | null;
  roster: Roster | null;
  /** For each, x and y as shares of the map's side. */
  map: { people: number[]; papers: number[] } | null;
  doubts: Doubt[];
  /** Every two people who may be one. `doubts` has only the most consequential. */
  doubtfulPairs: [number, number][];
  /** The live page asks for this apart, as it changes with each answer. */
  labelling: Labelling | null;
}

interface Trust {
  headline: string;
  /** For a saved chart. */
  caption: string;
  details: string[];
  /** It is no better than guessing, or nothing has been measured yet. */
  needsCaution: boolean;
  /** The share of topics that the model gets right, and that the baseline does. */
  accuracies: [number, number] | null;
  accuracyRange: [number, number] | null;
}

/** Totals over the whole dataset, also where the page holds a part of it. */
interface Topic {
  name: string;
  description: string;
  expected: number;
  known: number;
  /** Each with those of the topic's papers that use it. */
  words: { word: string; papers: number[] }[];
  precision: number | null;
  recall: number | null;
}

/** Columns, with the most active person first. */
interface People {
  ids: string[];
  names: string[];
  spellings: string[];
  formerIds: string[];
  orcids: string[];
  counts: number[];
  known: number[];
  radii: (number | null)[];
  /** Too few papers to tell the shares. */
  areVague: boolean[];
  mainTopics: number[];
  changes: (Change | null)[];
  shares: number[];
  /** For rated items, how many of each rating they were given. */
  ratings: number[];
}

interface Papers {
  ids: string[];
  titles: string[];
  /** Blank where it is the id. */
  dois: string[];
  /** 0 where there is none. */
  years: number[];
  venues: string[];
  known: boolean[];
  /** The largest first. A large page leaves out the smallest. */
  topics: Guess[][];
  /** Paper after paper, these are the memberships. */
  people: number[][];
}

/** Institutions or countries, with the most papers first. */
interface Places {
  total: number;
  /** How many papers have none. */
  unplaced: number;
  ids: string[];
  names: string[];
  /** Of an institution. */
  countries: string[];
  spellings: string[];
  counts: number[];
  fractional: number[];
  people: number[];
  changes: (Change | null)[];
  shares: number[];
  /** Null while the accuracy is not known. */
  lows: number[] | null;
  highs: number[] | null;
  ofPapers: number[][];
  ofMemberships: number[][];
}

interface Trend {
  years: number[];
  /** How many papers have no year. */
  undated: number;
  /** False for a year with too few papers for a chart. */
  areDrawn: boolean[];
  isLastOpen: boolean;
  topics: {
    verdict: string;
    sentence: string;
    papers: Band;
    shares: Band;
  }[];
}

/** A value for each year, and where it lies nine times in ten. */
type Band = { values: number[]; lows?: number[]; highs?: number[] };

interface Roster {
  people: number[];
  papers: number[];
  problems: { entry: string; problem: string; candidates: string }[];
  shares: number[];
  lows: number[] | null;
  highs: number[] | null;
  field: number[];
  verdicts: string[];
  /** For each topic that it lacks, the outsiders who would fill that. */
  gaps: { topic: number; outsiders: { person: number; expected: number; joint: number }[] }[];
}

/** Two people who may be one, or one who may be two. */
interface Doubt {
  /** Two who may be one, or one who may be two. */
  people: number[];
  /** Of one person, the ids of the papers that may be a namesake's. */
  papers: string[];
  question: string;
  evidence: string;
}

interface Labelling {
  key: string;
  /** The last decision in the log. */
  revision: number;
  trust: Trust;
  /** `former` has the names that it had before, in lower case. */
  topics: { name: string; description: string; former: string[] }[];
  /** The newest first. */
  labels: Label[];
  /** The static page has no titles here. */
  waiting: { title: string; topic: string }[];
  skipped: string[];
  /** Papers of the random sample that were skipped, while that withholds the accuracy. */
  unanswered: string[];
  questions: Question[];
  /** In the static page: the pages' answers that the log has, its undos of them, and its labels. */
  settled: Record<"stored" | "undone" | "standing", [id: string, milliseconds: number][]> | null;
  /** The name under which answers are saved. */
  file: string;
  live: Live | null;
}

interface Live {
  /** Tells one start of the server from another, and its answers' order. */
  start: string;
  serial: number;
  /** The `revision` of the contents that the server has. */
  learned: number;
  isLearning: boolean;
  fault: string;
  curve: {
    points: { labels: number; accuracy: number; low: number; high: number }[];
    verdict: string;
  };
  /** What an encoder would cost, if the project has none and the user has not refused one. */
  encoderOffer: string;
}

interface Label {
  id: string;
  title: string;
  topic: string;
}

/** A paper to label, or one whose known topic the model doubts. */
interface Question {
  id: string;
  title: string;
  about: string;
  /** Blank in the static page. */
  text: string;
  guesses: [topic: string, share: number][];
  /** Its topic when the model last learned. */
  given: string;
  isDoubted: boolean;
}

interface Decision {
  number: number;
  time: string;
  source: string;
  what: string;
  title: string;
  isUndone: boolean;
  /** It stands, and has no effect. */
  isIdle: boolean;
  canUndo: boolean;
}

interface PaperMatch {
  topics: [topic: string, share: number][];
  reviewers: { id: string; name: string; score: number; paper: string; title: string }[];
  authors: { written: string; isSure: boolean; people: { id: string; name: string }[] }[];
  leftOut: { id: string; name: string; reason: string }[];
  isChecked: boolean;
  isClose: boolean;
  notes: string[];
}
