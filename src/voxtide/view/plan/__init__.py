"""A replayed plan in, one offline page out."""
