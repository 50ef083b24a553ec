"""`voxtide label`: logs in, training labels out."""

from voxtide.jobs.label.job import LabelSummary, label_log, label_logs

__all__ = ["LabelSummary", "label_log", "label_logs"]
