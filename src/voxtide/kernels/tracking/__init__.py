"""The loops that find and follow movers."""
