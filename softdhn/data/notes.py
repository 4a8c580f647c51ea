"""What a reader tells the user about the input that it accepted."""


def note(notes: list[str], count: int, what: str) -> None:
    if count:
        notes.append(f"{what}: {count:,}")


def some_names(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
