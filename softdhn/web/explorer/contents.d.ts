// What contents.py puts in the page. A share is a whole number of ten-thousandths.

/** A topic's place in `topics`, and its share. */
type Guess = [topic: number, share: number];

interface Contents {
  title: string;
  /** Tells this dataset's saved labels from another's. */
  key: string;
  /** What the user knew. */
  known: "topics" | "histograms" | "ratings" | "nothing";
  /** Singular and plural. */
  nouns: Record<"person" | "paper" | "topic", [string, string]>;
  totals: { people: number; papers: number };
  trust: Trust;
  topics: Topic[];
  /** The value of each rating, if the topics are ratings. */
  positions: number[] | null;
  people: People;
  papers: Papers;
  questions: Question[];
  /** Also where too few are known for any `topics`. */
  topicNames: string[];
  /** The name under which the answers are saved. */
  answersFile: string;
}

interface Trust {
  headline: string;
  details: string[];
  isPoor: boolean;
  /** The share of topics that the model gets right, and that the baseline does. */
  accuracies: [number, number] | null;
}

/** Totals over the whole dataset, also where the page holds a part of it. */
interface Topic {
  name: string;
  expected: number;
  known: number;
}

/** Columns, with the most active person first. */
interface People {
  ids: string[];
  names: string[];
  counts: number[];
  known: number[];
  radii: (number | null)[];
  papers: number[][];
  /** People × topics, row by row. */
  shares: number[];
}

interface Papers {
  titles: string[];
  dois: string[];
  known: boolean[];
  topics: Guess[][];
}

/** A paper to label, or with `given` one whose known topic is in doubt. */
interface Question {
  id: string;
  title: string;
  people: string;
  text: string;
  guesses: Guess[];
  given: string;
}
