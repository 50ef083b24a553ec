"""One function for each command, which Python users call too."""
