"""What the explorer shows of a result. The page itself is in `softdhn.web`."""

from softdhn.profiles.explorer.static import write_explorer

__all__ = ["write_explorer"]
