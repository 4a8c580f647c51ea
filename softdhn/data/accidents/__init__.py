"""What happens to input that can be read, but hardly means what it says.

It is mended where the meaning is plain, and stops the run where it is not. The card's `as_written`
names what is no accident.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from softdhn.data.card import Card, with_listed
from softdhn.data.tables.cells import column_key
from softdhn.utils.errors import InputError


@dataclass
class Accidents:
    """Those of one dataset. Each has a subject: a column, an id, a topic, a table or a file.

    Attributes:
        notes: Where the mends are told.
        is_stored: Whether stored work rests on the tables as they are written. Then nothing is
            mended and nothing stops, and each accident is a warning.
    """

    card: Card
    notes: list[str]
    is_stored: bool = False
    warnings: list[str] = field(default_factory=list)
    has_mended: bool = False

    def is_meant(self, subject: str) -> bool:
        meant = self.card.as_written
        if isinstance(meant, bool):
            return meant
        return column_key(subject) in map(column_key, meant)

    def take_as_meant(self, subjects: Iterable[str]) -> None:
        """For an importer, whose options or source may settle what a table alone leaves open."""
        self.card = with_listed(self.card, "as_written", subjects)

    def may_mend(self, subject: str, finding: str, mend: str, is_loss: bool = False) -> bool:
        """If so, the caller makes the `mend`. One that loses what may matter is a warning."""
        if self._stands(subject, finding):
            return False
        told = self.warnings if is_loss else self.notes
        told.append(f"{finding}, so {mend} (to keep it, list {subject!r} under as_written)")
        self.has_mended = True
        return True

    def stop(self, subject: str, finding: str, advice: str) -> None:
        if not self._stands(subject, finding):
            raise InputError(
                f"{finding}. {advice}. If it is meant as it is, list {subject!r} under as_written "
                "in dataset.yaml, or after --as-written in `softdhn data import`"
            )

    def _stands(self, subject: str, finding: str) -> bool:
        if self.is_meant(subject):
            return True
        if self.is_stored:
            self.warnings.append(
                f"{finding}. It is read as it is written, as stored work rests on that. For new "
                "work, correct the data or import it again"
            )
        return self.is_stored
