"""BEVFormer's deformable attention: from the bird's-eye view to pictures, and to its own past."""
