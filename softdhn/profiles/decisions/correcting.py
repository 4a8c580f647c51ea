"""Making decisions about who is who, one at a time or from a file."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from softdhn.bibliography.authors.corrections import AbsentError
from softdhn.bibliography.institutions.corrections import read_institutions
from softdhn.bibliography.thesaurus import PeopleRow, read_people
from softdhn.data.dataset import Dataset
from softdhn.profiles.decisions.following import PaperIndex
from softdhn.profiles.decisions.given import checksum_of, read_own, source_of
from softdhn.profiles.decisions.ledger import PYTHON, Ledger
from softdhn.profiles.decisions.log import Decision, Draft, Log
from softdhn.profiles.decisions.state import State
from softdhn.profiles.decisions.who_is_who import Institutions, People
from softdhn.utils.errors import InputError, warn


class GivenCorrections(NamedTuple):
    """A file of `--people` or of `--institutions`, which is its `kind`.

    Attributes:
        rows: As the log keeps them: whether they are the same, and then the cells.
    """

    kind: str
    origin: Path
    source: str
    checksum: str
    rows: list[list[Any]]

    @classmethod
    def read(cls, kind: str, file: Path, folder: Path | None, encoding: str) -> "GivenCorrections":
        rows: list[tuple[Any, ...]]
        if kind == "people":
            rows = [row[:-1] for row in read_own(read_people, file, encoding)]
        else:
            rows = [(same, *names) for same, names in read_own(read_institutions, file, encoding)]
        distinct = list(map(list, dict.fromkeys(rows)))
        return cls(kind, file, source_of(file, folder), checksum_of(file), distinct)


class Correcting(Ledger):
    """A ledger that also takes the user's word on people and institutions."""

    def __init__(self, log: Log, index: PaperIndex) -> None:
        super().__init__(log, index)
        self._corrected = Institutions(People(index, []), [])

    @property
    def dataset(self) -> Dataset:
        """With its people and institutions as corrected, and without the user's topics."""
        return self._as_corrected(self.state()).dataset

    def join(
        self, person: str, other: str, *, source: str = PYTHON, key: str | None = None
    ) -> Decision:
        """Two people, each named by an id, an ORCID or a name, are one."""
        return self._correct("people", [True, str(person), str(other)], source, key)

    def keep_apart(
        self, person: str, other: str, *, source: str = PYTHON, key: str | None = None
    ) -> Decision:
        """Two people, or two spellings that were taken for one person, are not the same."""
        return self._correct("people", [False, str(person), str(other)], source, key)

    def part(
        self,
        person: str,
        papers: str | Iterable[str],
        *,
        source: str = PYTHON,
        key: str | None = None,
    ) -> Decision:
        """These papers, each named by its id, DOI or title, are a namesake's."""
        if not (listed := " | ".join(_listed(papers))):
            raise InputError(f"give the papers to part from {person!r}")
        return self._correct("people", [False, str(person), "", listed], source, key)

    def join_institutions(
        self, names: Iterable[str], *, source: str = PYTHON, key: str | None = None
    ) -> Decision:
        """All are counted as the last, which may be a new name."""
        return self._correct("institutions", [True, *_listed(names)], source, key)

    def part_institutions(
        self, names: str | Iterable[str], *, source: str = PYTHON, key: str | None = None
    ) -> Decision:
        """A spelling leaves its institution, or the one that is named with it."""
        return self._correct("institutions", [False, *_listed(names)], source, key)

    def _correct(self, kind: str, row: list[Any], source: str, key: str | None) -> Decision:
        return self._decide(lambda state: self._draft(kind, row, state), source, key)

    def _draft(self, kind: str, row: list[Any], state: State) -> Draft:
        corrected = self._as_corrected(state)
        if kind == "people":
            return corrected.people.draft(PeopleRow(*row))
        return corrected.draft(row[0], row[1:])

    def _as_corrected(self, state: State) -> Institutions:
        """The same object for as long as the export and the corrections are the same."""
        people, institutions = (
            [each for each in state.corrections if each.kind == kind]
            for kind in ("people", "institutions")
        )
        with self._log.lock:
            last, own = self._corrected, self._corrected.people
            if own.index is not self._index or own.decisions != people:
                own = People(self._index, people)
            if own is not last.people or last.decisions != institutions:
                self._corrected = Institutions(own, institutions)
            return self._corrected

    def _take_corrections(self, given: GivenCorrections, is_asked_for: bool = True) -> list[str]:
        """A row counts once, and is undone when it leaves its file. Returns what to tell."""
        with self._log.writing():
            batch = self.revision + 1
            applied = _applied(self.decisions(), given.kind)
            own = [each for each in applied if each.source == given.source]
            if gone := [each.number for each in own if each.details["row"] not in given.rows]:
                self._append([Draft("undo", {"undoes": gone, "rows_left": True})], given.source)
            before = [each.details["row"] for each in applied]
            drafts, problems, state = [], [], self.state()
            for row in (row for row in given.rows if row not in before):
                try:
                    kind, details, _ = self._draft(given.kind, row, state)
                    drafts.append(Draft(kind, details | {"row": row}))
                except AbsentError as error:  # the file may serve other exports too
                    problems.append(error)
                except InputError as error:
                    raise InputError(f"{given.origin}: {error}") from error
            if is_asked_for and problems and len(problems) == len(given.rows):
                raise InputError(f"no row of {given.origin} can be used; the first: {problems[0]}")
            if problems:
                warn(
                    f"{given.origin}: rows that name what this export lacks: {len(problems):,}; "
                    f"the first: {problems[0]}"
                )
            self._append(drafts, given.source, batch=batch)
            self._log.record("read", [given.source, given.checksum])
        told = f"{len(drafts):,} new" + f", {len(gone):,} taken back" * bool(gone)
        return [f"Corrections from {given.origin}: {told}."] if drafts or gone else []


def _applied(decisions: Sequence[Decision], kind: str) -> list[Decision]:
    """Those that the user undid count too, or the same command would do them again."""
    left = {n for each in decisions if "rows_left" in each.details for n in each.details["undoes"]}
    rows = (each for each in decisions if each.kind == kind and "row" in each.details)
    return [each for each in rows if each.number not in left]


def _listed(given: str | Iterable[str]) -> list[str]:
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return [str(given)] if is_one else list(map(str, given))
