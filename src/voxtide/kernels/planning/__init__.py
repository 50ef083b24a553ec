"""The loops behind costmaps and speed limits."""
