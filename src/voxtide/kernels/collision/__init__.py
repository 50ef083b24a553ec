"""A footprint swept along many trajectories. Lengths are in cells, whose centres are whole."""
