"""Three ways to march rays, each with the same `march` and `march_back`."""
