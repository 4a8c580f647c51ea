"""AMiner's tagged text, of versions 1 to 9, parsed many thousands of lines at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.compute as arrow

from softdhn.data.importers.groups import PaperRow
from softdhn.utils.errors import InputError
from softdhn.utils.files import LONGEST_LINE, open_text
from softdhn.utils.text import unescape_html

BLOCK = 2**21  # characters
LONGEST_RECORD = 2 * LONGEST_LINE

TITLE, ABSTRACT, AUTHORS, VENUE, INDEX, CITED = range(6)
BLANK, WORDS, UNKNOWN_TAG = -1, -2, -3
# The fields past `CITED` are not used. `#c` is the start of two other tags, so it comes first.
_FIELDS = {"#*": TITLE, "#!": ABSTRACT, "#@": AUTHORS, "#c": VENUE, "#conf": VENUE, "#%": CITED}
_FIELDS |= {"#index": INDEX, "#t": 6, "#year": 6, "#o": 7, "#arnetid": 8, "#citation": 9}
_TEXT = pyarrow.large_string()


def text_papers(path: Path, encoding: str) -> Iterator[pyarrow.Table]:
    """Tables as `paper_tables` gives them. A paper's topic is its venue."""
    left, number, has_records = "", 1, False
    with open_text(path, encoding) as file:
        while True:
            fresh = file.read(BLOCK)
            lines = _Lines(left + fresh, path, number, has_records)
            # The last record, and the last line, may go on in the next block.
            end = lines.last_start() if fresh else len(lines.text)
            if papers := lines.papers(end):
                has_records = True
                yield papers
            if not fresh:
                break
            left, number = "\n".join(lines.written[end:].to_pylist()), number + end
            if len(left) > LONGEST_RECORD:
                raise lines.error(end, f"the record is over {LONGEST_RECORD:,} characters long")
    if not has_records:
        raise InputError(f"{path} has no AMiner record: no line starts with a tag such as #*")


class _Lines:
    """A block of lines, of which the first has the `number` in its file."""

    def __init__(self, block: str, path: Path, number: int, follows_records: bool) -> None:
        self._path, self._number, self._follows_records = path, number, follows_records
        self.written = arrow.split_pattern(pyarrow.array([block], _TEXT), "\n").flatten()
        self.text = arrow.utf8_trim_whitespace(self.written)
        lengths = arrow.binary_length(self.text).to_numpy()
        if lengths.max() > LONGEST_LINE:
            line = number + lengths.argmax()
            raise InputError(f"{path}, line {line} is over {LONGEST_LINE:,} characters long")
        # Most tags are told by a line's first two bytes.
        starts = arrow.binary_slice(
            self.text.cast(pyarrow.large_binary()), 0, 2
        ).dictionary_encode()
        kinds, heads = starts.indices.to_numpy(), starts.dictionary.to_pylist()
        untagged = [UNKNOWN_TAG if head[:1] == b"#" else WORDS if head else BLANK for head in heads]
        self._fields, self._tags = np.array(untagged)[kinds], np.zeros(len(kinds), int)
        for place, (tag, field) in enumerate(_FIELDS.items()):
            if (head := tag[:2].encode()) in heads:
                found = np.flatnonzero(kinds == heads.index(head))
                if len(tag) > 2:  # "#citation" is a count, and not the venue "itation Studies"
                    pattern = f"^{tag}" + r"[\s\d-]*$" * (tag == "#citation")
                    found = found[
                        arrow.match_substring_regex(self.text.take(found), pattern).to_numpy(False)
                    ]
                self._fields[found], self._tags[found] = field, place

        # A record ends at a blank line, or where that is missing, when its first tag comes again.
        self._tagged = np.flatnonzero(self._fields >= 0)
        self._paragraphs = np.cumsum(self._fields == BLANK)
        opens = np.diff(self._paragraphs[self._tagged], prepend=-1) > 0
        fields = self._fields[self._tagged]
        self._starts = self._tagged[fields == fields[opens][np.cumsum(opens) - 1]]

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self._path}, line {self._number + line}: {problem}")

    def last_start(self) -> int:
        whole = self._starts[self._starts < len(self.text) - 1]
        return int(whole[-1]) if len(whole) else 0 if len(self._starts) else len(self.text) - 1

    def papers(self, end: int) -> pyarrow.Table | None:
        """Those of the lines before `end`."""
        self._join_wrapped(end)
        if not len(starts := self._starts[self._starts < end]):
            return None
        tagged = self._tagged[self._tagged < end]
        fields, records = self._fields[tagged], np.searchsorted(starts, tagged, "right") - 1
        lines = np.full((max(_FIELDS.values()) + 1, len(starts)), -1)
        firsts = np.unique(records * len(lines) + fields, return_index=True)[1]
        lines[fields[firsts], records[firsts]] = tagged[firsts]
        if len(again := tagged[(lines[fields, records] != tagged) & (fields != CITED)]):
            raise self.error(again[0], f"the record has {[*_FIELDS][self._tags[again[0]]]} twice")

        title, abstract, names, venue, ids = (self._values(lines[field]) for field in range(CITED))
        if (unnamed := arrow.index(ids, "").as_py()) >= 0:
            raise self.error(starts[unnamed], "the record has no #index")
        title, abstract, names, venue = map(_unescaped, (title, abstract, names, venue))
        cited = fields == CITED
        offsets = np.searchsorted(records[cited], np.arange(len(starts) + 1))
        text = arrow.binary_join_element_wise(title, abstract, pyarrow.scalar(" ", _TEXT))
        columns = [
            ids,
            arrow.if_else(arrow.equal(venue, ""), None, venue),
            title,
            arrow.utf8_trim_whitespace(text),
            _authors(names, by_semicolon=self._fields[starts] == INDEX),
            pyarrow.ListArray.from_arrays(offsets, self._values(tagged[cited])),
        ]
        return pyarrow.table(columns, PaperRow._fields)

    def _join_wrapped(self, end: int) -> None:
        """A line with no tag may only go on with a title or an abstract, or count the records."""
        joined: dict[int, list[str]] = {}
        for line in np.flatnonzero(self._fields[:end] == WORDS).tolist():
            words, before = self.text[line].as_py(), np.searchsorted(self._tagged, line)
            above = self._tagged[before - 1] if before else 0
            is_near = before and self._paragraphs[above] == self._paragraphs[line]
            if is_near and self._fields[above] in (TITLE, ABSTRACT):
                joined.setdefault(int(above), [self.text[above].as_py()]).append(words)
            elif (before or self._follows_records) and not words.isdigit():
                raise self.error(line, f"expected a tag such as #*, got {words[:60]!r}")
        if joined:
            mask = np.isin(np.arange(len(self.text)), list(joined))
            whole = pyarrow.array(map(" ".join, joined.values()), _TEXT)
            self.text = arrow.replace_with_mask(self.text, mask, whole)

    def _values(self, lines: np.ndarray) -> pyarrow.Array:
        """What follows the tags of the lines, and "" for a line of -1."""
        text = self.text.take(pyarrow.array(lines, mask=lines < 0)).fill_null("")
        values = text
        for count, place in enumerate(np.unique(self._tags[lines[lines >= 0]])):  # #c and #conf
            cut = arrow.utf8_replace_slice(text, 0, len([*_FIELDS][place]), "")
            values = arrow.if_else(self._tags[lines] == place, cut, values) if count else cut
        return arrow.utf8_ltrim_whitespace(values)


def _unescaped(text: pyarrow.Array) -> pyarrow.Array:
    escaped = arrow.match_substring_regex(text, r"&#?\w+;")
    plain = pyarrow.array(map(unescape_html, text.filter(escaped).to_pylist()), _TEXT)
    return arrow.replace_with_mask(text, escaped, plain) if len(plain) else text


def _authors(names: pyarrow.Array, by_semicolon: np.ndarray) -> pyarrow.ListArray:
    """Commas separate them, but for that of "Ray, Jr.", unless semicolons do."""
    by_semicolon = arrow.or_(by_semicolon, arrow.match_substring(names, ";"))
    marked = arrow.replace_substring_regex(
        arrow.replace_substring(names, ",", ";"), r";(\s*(?:Jr|Sr|II|III|IV)\.?\s*(?:;|$))", r",\1"
    )
    lists = arrow.split_pattern(arrow.if_else(by_semicolon, names, marked), ";")
    return pyarrow.ListArray.from_arrays(lists.offsets, arrow.utf8_trim_whitespace(lists.flatten()))
