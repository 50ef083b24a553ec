"""The one error that users are meant to read."""


class VoxtideError(ValueError):
    """Bad input or a refused request. The message names the file, the cause and the remedy."""
