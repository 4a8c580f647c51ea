"""A test's own files: those that it gives a command, and those that it reads back."""

import json
from pathlib import Path


def write_files(files):
    """Writes text or bytes, by name. None stands for a file that is there already."""
    for name, content in files.items():
        if content is not None:
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def metrics_in(folder):
    return json.loads(Path(folder, "metrics.json").read_text())
