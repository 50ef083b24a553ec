"""What goes into a network and what comes out, with no PyTorch."""
