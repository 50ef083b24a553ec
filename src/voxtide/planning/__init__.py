"""What a planner asks of an occupancy: where it may drive, and how fast."""
