"""The live, classical mapper."""
