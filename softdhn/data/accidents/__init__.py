"""Accidents: input that can be read, but hardly means what it says.

An accident is mended where its meaning is plain, and stops the run where it is not. The card's
`as_written` names what is no accident. `checks` runs the checks of `ids`, `columns` and `labels`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from softdhn.data.card import Card, with_listed
from softdhn.data.tables.cells import column_key
from softdhn.utils.errors import InputError


@dataclass
class Accidents:
    """Decides what becomes of each accident in one dataset, and keeps the messages.

    Each accident has a *subject*, by which `as_written` names it: a column, an id, a topic, a table
    or a file.

    Attributes:
        notes: Gains a line for each mend.
        is_stored: Whether stored work rests on the tables as they are written. Then nothing is
            mended and nothing stops, and each accident is a warning.
    """

    card: Card
    notes: list[str]
    is_stored: bool = False
    warnings: list[str] = field(default_factory=list)
    has_mended: bool = False

    def is_meant(self, subject: str) -> bool:
        """Whether the card says that the subject is as it should be."""
        meant = self.card.as_written
        if isinstance(meant, bool):
            return meant
        return column_key(subject) in map(column_key, meant)

    def take_as_meant(self, subjects: Iterable[str]) -> None:
        """Adds subjects to `as_written`, where an importer's options or source settle them."""
        self.card = with_listed(self.card, "as_written", subjects)

    def may_mend(self, subject: str, finding: str, mend: str, is_loss: bool = False) -> bool:
        """Whether the caller should make a mend. If so, the user is told of it.

        Args:
            finding: What is wrong.
            mend: What the caller would do about it.
            is_loss: Whether the mend loses what may matter, so that it is a warning.
        """
        if self._is_left_as_written(subject, finding):
            return False
        messages = self.warnings if is_loss else self.notes
        messages.append(f"{finding}, so {mend} (to keep it, list {subject!r} under as_written)")
        self.has_mended = True
        return True

    def stop(self, subject: str, finding: str, advice: str) -> None:
        """Raises an error with the finding and the advice, unless the subject is left as it is."""
        if not self._is_left_as_written(subject, finding):
            raise InputError(
                f"{finding}. {advice}. If it is meant as it is, list {subject!r} under as_written "
                "in dataset.yaml or as a keyword, or after --as-written in `softdhn data import`"
            )

    def _is_left_as_written(self, subject: str, finding: str) -> bool:
        if self.is_meant(subject):
            return True
        if self.is_stored:
            self.warnings.append(
                f"{finding}. It is read as it is written, as stored work rests on that. For new "
                "work, correct the data or import it again"
            )
        return self.is_stored
