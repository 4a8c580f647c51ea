"""Telling the user about their input: errors, warnings and notes.

An error stops the run. A warning is shown at once. A note is a line in a list that a reader of
files returns, about something that it dropped, merged or ignored.
"""

import os
import sys
import warnings
from collections.abc import Iterable
from difflib import get_close_matches

NAMES_SHOWN = 8  # of a longer list, in a message


class InputError(ValueError):
    """A mistake in a file or an option, which the user can correct.

    The message says what is wrong and where. The command line prints it with no traceback.

    Args:
        *args: The message, as for any `ValueError`.

    Example:
        >>> import pandas as pd
        >>> import softdhn
        >>> try:
        ...     softdhn.dataset_from_frames(pd.DataFrame({"paper": ["p1"], "vertex": ["Ada"]}))
        ... except softdhn.InputError as error:
        ...     print(error)
        members has no column 'hyperedge'; it has: paper, vertex
    """


class SoftdhnWarning(UserWarning):
    """Something the user should know. The command line shows these and hides libraries' own."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`. It suggests the closest one."""
    known = sorted(known)
    spellings = {each.lower(): each for each in known}
    closest = get_close_matches(name.lower(), spellings, n=1)
    hint = f" Did you mean {spellings[closest[0]]!r}?" if closest else ""
    return InputError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}")


def system_reason(error: Exception) -> str:
    """Why a file could not be read or written, without its name."""
    number = getattr(error, "errno", None)
    reason = os.strerror(number) if number else str(error)
    if isinstance(error, PermissionError) and sys.platform == "win32":  # which locks an open file
        return f"{reason}. If it is open in Excel or another program, close it and try again"
    return reason


def warn(message: str) -> None:
    """Issues a `SoftdhnWarning`."""
    warnings.warn(message, SoftdhnWarning, stacklevel=2)


def note_count(notes: list[str], count: int, what: str) -> None:
    """Appends "what: count" to `notes`, unless the count is 0."""
    if count:
        notes.append(f"{what}: {count:,}")


def some_names(names: list[str]) -> str:
    """The first few names joined by commas, and the number of the others."""
    shown = ", ".join(names[:NAMES_SHOWN])
    hidden = len(names) - NAMES_SHOWN
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 record" or "2,000 records"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
