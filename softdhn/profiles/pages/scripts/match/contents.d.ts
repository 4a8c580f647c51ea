// What profiles/matching/page.py puts in the page. People, works and papers go by their index.

type Candidate = [person: number, score: number, nearestWorks: number[], isFixed: boolean];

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
  summary: string[];
  cautions: string[];
  weakBelow: number;
  weak: number[];
  unchecked: number[];
  papers: Submission[];
  /** So many of the first `people` are the reviewers. The rest are only mentioned. */
  reviewerCount: number;
  people: { id: string; name: string; home: string; papers: number; limit: number }[];
  /** The reviewers' own papers. */
  works: { title: string; year: string }[];
}
