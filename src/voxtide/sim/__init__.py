"""Synthetic logs. Their rays share no code with the mapper's."""
