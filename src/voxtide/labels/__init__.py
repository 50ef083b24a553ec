"""Training labels from a whole log."""
