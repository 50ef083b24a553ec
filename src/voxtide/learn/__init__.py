"""Networks and their training. PyTorch lives only here, and names load on first use."""
