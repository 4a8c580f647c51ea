"""What the explorer shows of a result."""

from softdhn.profiles.explorer.static import write_explorer

__all__ = ["write_explorer"]
