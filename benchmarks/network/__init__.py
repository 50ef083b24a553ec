"""What the benchmarks of trained networks share: test scenes, their clips, and the judging."""
