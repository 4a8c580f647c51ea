// What profiles/matching/page.py puts in the page. People, works and papers go by their index.

/** `overruled` is the conflict that the pair was forced in spite of. It and the bid may be blank. */
type Candidate = [
  person: number,
  score: number,
  nearestWorks: number[],
  isFixed: boolean,
  bid: string,
  overruled: string,
];

interface Task {
  paper: number;
  candidate: Candidate;
}

/** A row of some round's changes.csv. */
interface PairChange {
  round: number;
  hyperedge: string;
  vertex: string;
  change: "added" | "dropped";
  cause: string;
  name: string;
  title: string;
}

/** What the browser keeps, by ids. With no replacement, the reviewer has declined. */
interface ChairDecision {
  key: string;
  paper: string;
  reviewer: string;
  replacement: string;
}

interface Submission {
  id: string;
  title: string;
  authors: string[];
  abstract: string;
  topics: [topic: string, probability: number][];
  assigned: Candidate[];
  runnersUp: Candidate[];
  outsiders: Candidate[];
  /** The closest of them. */
  conflicts: [person: number, score: number, reason: string][];
  conflictCount: number;
}

interface MatchContents {
  /** The same in every round. */
  match: string;
  round: number;
  /** The keys of the decisions that are part of the match now. */
  takenIn: string[];
  changes: PairChange[];
  roster: { written: string; person: number; note: string }[];
  summary: string[];
  cautions: string[];
  weakBelow: number;
  weak: number[];
  /** The papers whose close reviewers are all full. */
  crowded: number[];
  unchecked: number[];
  papers: Submission[];
  /** So many of the first `people` are the reviewers. The rest are only mentioned. */
  reviewerCount: number;
  people: { id: string; name: string; home: string; papers: number; limit: number }[];
  /** The reviewers' own papers. */
  works: { title: string; year: string }[];
}
