"""Save any log as a plain folder, which `open_log` reads back."""

from voxtide.store.plain.tables import BOX_COLUMNS, box_cells, csv_text
from voxtide.store.plain.writer import LogWriter, write_log

__all__ = ["BOX_COLUMNS", "LogWriter", "box_cells", "csv_text", "write_log"]
