"""The measures of a log's labels in; a summary and one offline page out."""

from voxtide.view.quality.report import QualityReport

__all__ = ["QualityReport"]
