"""A score's result in; a table for the terminal or one offline page out."""

from voxtide.view.report.console import terminal
from voxtide.view.report.document import page

__all__ = ["page", "terminal"]
