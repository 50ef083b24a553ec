"""The loops that follow given boxes and find their returns."""
