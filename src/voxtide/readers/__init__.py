"""Open a sensor log from its path alone.

Each format is one module with `LOOKS_FOR` and `find(path, options)`, listed in `search.FORMATS`.
"""

from voxtide.readers.grid import default_grid
from voxtide.readers.saved_poses import poses_text
from voxtide.readers.search import open_log

__all__ = ["default_grid", "open_log", "poses_text"]
