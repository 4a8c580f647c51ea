"""AMiner's tagged text, of versions 1 to 9.

The files have millions of records, so a block of lines is parsed at once with Arrow and NumPy.
"""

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

# What a line holds. Fields past `CITED` are not used, and lines below 0 have no field.
TITLE, ABSTRACT, AUTHORS, VENUE, INDEX, CITED, YEAR, ADDRESSES, ARNET_ID, CITATIONS = range(10)
BLANK, WORDS, UNKNOWN_TAG = -1, -2, -3
# `#c` is the start of two other tags, so it comes before them.
_FIELD_OF_TAG = {
    "#*": TITLE,
    "#!": ABSTRACT,
    "#@": AUTHORS,
    "#c": VENUE,
    "#conf": VENUE,
    "#%": CITED,
    "#index": INDEX,
    "#t": YEAR,
    "#year": YEAR,
    "#o": ADDRESSES,
    "#arnetid": ARNET_ID,
    "#citation": CITATIONS,
}
_TAGS = list(_FIELD_OF_TAG)
_TEXT = pyarrow.large_string()


def text_papers(path: Path, encoding: str) -> Iterator[pyarrow.Table]:
    """Tables as `paper_tables` gives them. A paper's topic is its venue."""
    left_over = ""
    first_line = 1
    has_records = False
    with open_text(path, encoding) as file:
        while True:
            fresh = file.read(BLOCK)
            block = _Block(left_over + fresh, path, first_line, has_records)
            # The last record, and the last line, may go on in the next block.
            end = block.last_start() if fresh else len(block.text)
            if papers := block.papers(end):
                has_records = True
                yield papers
            if not fresh:
                break
            left_over = "\n".join(block.written[end:].to_pylist())
            first_line += end
            if len(left_over) > LONGEST_RECORD:
                raise block.error(end, f"the record is over {LONGEST_RECORD:,} characters long")
    if not has_records:
        raise InputError(f"{path} has no AMiner record: no line starts with a tag such as #*")


class _Block:
    """Many lines of a file.

    Args:
        first_line: The number of its first line in the file.
        follows_records: Whether an earlier block had a record.

    Attributes:
        written: The lines as they are in the file.
        text: The lines without surrounding space.
    """

    def __init__(self, block: str, path: Path, first_line: int, follows_records: bool) -> None:
        self._path = path
        self._first_line = first_line
        self._follows_records = follows_records
        self.written = arrow.split_pattern(pyarrow.array([block], _TEXT), "\n").flatten()
        self.text = arrow.utf8_trim_whitespace(self.written)
        lengths = arrow.binary_length(self.text).to_numpy()
        if lengths.max() > LONGEST_LINE:
            line = first_line + lengths.argmax()
            raise InputError(f"{path}, line {line} is over {LONGEST_LINE:,} characters long")
        self._fields, self._tags = _classify_lines(self.text)

        # A record ends at a blank line, or where that is missing, when its first tag comes again.
        self._tagged = np.flatnonzero(self._fields >= 0)
        self._paragraphs = np.cumsum(self._fields == BLANK)
        opens_paragraph = np.diff(self._paragraphs[self._tagged], prepend=-1) > 0
        fields = self._fields[self._tagged]
        opening_field = fields[opens_paragraph][np.cumsum(opens_paragraph) - 1]
        self._starts = self._tagged[fields == opening_field]

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self._path}, line {self._first_line + line}: {problem}")

    def last_start(self) -> int:
        """The line from which on a record may be incomplete."""
        last_line = len(self.text) - 1
        if not len(self._starts):
            return last_line
        return int(self._starts[self._starts < last_line].max(initial=0))

    def papers(self, end: int) -> pyarrow.Table | None:
        """The papers of the lines before `end`."""
        self._join_wrapped(end)
        starts = self._starts[self._starts < end]
        if not len(starts):
            return None
        tagged = self._tagged[self._tagged < end]
        fields = self._fields[tagged]
        records = np.searchsorted(starts, tagged, "right") - 1

        line_of = np.full((CITATIONS + 1, len(starts)), -1)  # by field and record
        firsts = np.unique(records * len(line_of) + fields, return_index=True)[1]
        line_of[fields[firsts], records[firsts]] = tagged[firsts]
        repeats = tagged[(line_of[fields, records] != tagged) & (fields != CITED)]
        if len(repeats):
            raise self.error(repeats[0], f"the record has {_TAGS[self._tags[repeats[0]]]} twice")
        ids = self._values(line_of[INDEX])
        without_id = arrow.index(ids, "").as_py()
        if without_id >= 0:
            raise self.error(starts[without_id], "the record has no #index")

        title, abstract, names, venue = (
            _unescape(self._values(line_of[field])) for field in (TITLE, ABSTRACT, AUTHORS, VENUE)
        )
        is_reference = fields == CITED
        offsets = np.searchsorted(records[is_reference], np.arange(len(starts) + 1))
        text = arrow.binary_join_element_wise(title, abstract, pyarrow.scalar(" ", _TEXT))
        columns = [
            ids,
            arrow.if_else(arrow.equal(venue, ""), None, venue),
            title,
            arrow.utf8_trim_whitespace(text),
            _split_authors(names, by_semicolon=self._fields[starts] == INDEX),
            pyarrow.ListArray.from_arrays(offsets, self._values(tagged[is_reference])),
        ]
        return pyarrow.table(columns, PaperRow._fields)

    def _join_wrapped(self, end: int) -> None:
        """Joins each line with no tag to its title or abstract. Only a count may stand alone."""
        joined: dict[int, list[str]] = {}
        for line in np.flatnonzero(self._fields[:end] == WORDS).tolist():
            words = self.text[line].as_py()
            tags_before = np.searchsorted(self._tagged, line)
            above = self._tagged[tags_before - 1] if tags_before else 0
            is_in_record = tags_before and self._paragraphs[above] == self._paragraphs[line]
            if is_in_record and self._fields[above] in (TITLE, ABSTRACT):
                joined.setdefault(int(above), [self.text[above].as_py()]).append(words)
            elif (tags_before or self._follows_records) and not words.isdigit():
                raise self.error(line, f"expected a tag such as #*, got {words[:60]!r}")
        if joined:
            mask = np.isin(np.arange(len(self.text)), list(joined))
            whole = pyarrow.array(map(" ".join, joined.values()), _TEXT)
            self.text = arrow.replace_with_mask(self.text, mask, whole)

    def _values(self, lines: np.ndarray) -> pyarrow.Array:
        """What follows the tags of the lines, and "" for a line of -1."""
        text = self.text.take(pyarrow.array(lines, mask=lines < 0)).fill_null("")
        values = text
        for count, tag in enumerate(np.unique(self._tags[lines[lines >= 0]])):  # #c and #conf
            cut = arrow.utf8_replace_slice(text, 0, len(_TAGS[tag]), "")
            values = arrow.if_else(self._tags[lines] == tag, cut, values) if count else cut
        return arrow.utf8_ltrim_whitespace(values)


def _classify_lines(text: pyarrow.Array) -> tuple[np.ndarray, np.ndarray]:
    """The field of each line, and the index of its tag in `_TAGS`."""
    # Most tags are told by a line's first two bytes.
    encoded = arrow.binary_slice(text.cast(pyarrow.large_binary()), 0, 2).dictionary_encode()
    heads = encoded.dictionary.to_pylist()
    head_of_line = encoded.indices.to_numpy()
    untagged = [UNKNOWN_TAG if head[:1] == b"#" else WORDS if head else BLANK for head in heads]
    fields = np.array(untagged)[head_of_line]
    tags = np.zeros(len(fields), int)
    for index, (tag, field) in enumerate(_FIELD_OF_TAG.items()):
        head = tag[:2].encode()
        if head not in heads:
            continue
        lines = np.flatnonzero(head_of_line == heads.index(head))
        if len(tag) > 2:
            # "#citation" is followed by a count. Otherwise it is #c and the venue "itation ...".
            pattern = r"^#citation[\s\d-]*$" if tag == "#citation" else f"^{tag}"
            lines = lines[arrow.match_substring_regex(text.take(lines), pattern).to_numpy(False)]
        fields[lines] = field
        tags[lines] = index
    return fields, tags


def _unescape(text: pyarrow.Array) -> pyarrow.Array:
    escaped = arrow.match_substring_regex(text, r"&#?\w+;")
    plain = pyarrow.array(map(unescape_html, text.filter(escaped).to_pylist()), _TEXT)
    return arrow.replace_with_mask(text, escaped, plain) if len(plain) else text


def _split_authors(names: pyarrow.Array, by_semicolon: np.ndarray) -> pyarrow.ListArray:
    """Splits lists of names at semicolons, or else at all commas but that of "Ray, Jr."."""
    by_semicolon = arrow.or_(by_semicolon, arrow.match_substring(names, ";"))
    marked = arrow.replace_substring_regex(
        arrow.replace_substring(names, ",", ";"), r";(\s*(?:Jr|Sr|II|III|IV)\.?\s*(?:;|$))", r",\1"
    )
    lists = arrow.split_pattern(arrow.if_else(by_semicolon, names, marked), ";")
    return pyarrow.ListArray.from_arrays(lists.offsets, arrow.utf8_trim_whitespace(lists.flatten()))
