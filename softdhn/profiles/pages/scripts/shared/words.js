// Numbers and names as the pages write them, and text as they compare it.

/** @param {number} value @param {number} [digits] */
export const formatNumber = (value, digits = 0) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });

/** @param {number} share */
export const percent = (share) =>
  share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;

/**
 * A range of shares, in words where its ends would read oddly.
 * @param {number} low
 * @param {number} high
 */
export function percentRange(low, high) {
  const [from, to] = [low, high].map((share) => Math.round(100 * share));
  if (to === 0) return "under 1%";
  if (from === 100) return "over 99%";
  return from === to ? `about ${to}%` : `${from} to ${to}%`;
}

/** @param {number} count @param {Noun} noun */
export const counted = (count, noun) =>
  `${formatNumber(count)} ${count === 1 ? noun.one : noun.many}`;

/** @param {string} text */
export const capitalise = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// Letters that Unicode does not take apart into a plain letter and an accent.
/** @type {Record<string, string>} */
const PLAIN = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  ł: "l",
  đ: "d",
  ð: "d",
  þ: "th",
  ı: "i",
  ς: "σ",
};

/**
 * Without case, accents or punctuation.
 * @param {string} text
 */
export const searchKey = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{M}'’]/gu, "")
    .replace(/[ßæœøłđðþıς]/g, (letter) => PLAIN[letter])
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim();
