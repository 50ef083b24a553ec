"""The label and prediction files of the occupancy benchmarks, read and written."""

from voxtide.formats.entry import Entry
from voxtide.formats.labels import Labels, open_labels
from voxtide.formats.registry import FORMATS
from voxtide.formats.remap import to_benchmark

__all__ = ["FORMATS", "Entry", "Labels", "open_labels", "to_benchmark"]
