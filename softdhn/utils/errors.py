"""What softdhn raises and warns with when the cause is in the user's hands."""

import os
import sys
import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in a file or an option. The command line prints its message and no traceback."""


class SoftdhnWarning(UserWarning):
    """Something the user should know. The command line shows these and hides libraries' own."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    known = sorted(known)
    closest = get_close_matches(name.lower(), known, n=1)
    hint = f" Did you mean {closest[0]!r}?" if closest else ""
    return InputError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}")


def system_reason(error: Exception) -> str:
    """Why a file could not be read or written, without its name."""
    number = getattr(error, "errno", None)
    reason = os.strerror(number) if number else str(error)
    if isinstance(error, PermissionError) and sys.platform == "win32":  # which locks an open file
        return f"{reason}. If it is open in Excel or another program, close it and try again"
    return reason


def warn(message: str) -> None:
    warnings.warn(message, SoftdhnWarning, stacklevel=2)


def note_count(notes: list[str], count: int, what: str) -> None:
    if count:
        notes.append(f"{what}: {count:,}")


def some_names(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
