"""Which returns are on things that move, and where those things are."""
