"""The loops that accumulate a whole log and draw its labels."""
