"""Labels from pictures and poses alone. Only `field` needs PyTorch."""
