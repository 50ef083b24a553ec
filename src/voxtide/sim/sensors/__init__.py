"""LiDARs and cameras that look at a scene. Their own frames are x forward, y left, z up."""
