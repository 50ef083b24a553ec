"""The errors that users are meant to read."""

import errno

_FULL = "Free some space or choose another place, and run again."
_FORBIDDEN = "Change the permissions, or choose another place."
_NO_FOLDER = "A file is where a folder must be. Move it, or choose another place."
_REMEDIES: dict[int | None, str] = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), _FULL),
    **dict.fromkeys((errno.EACCES, errno.EPERM), _FORBIDDEN),
    **dict.fromkeys((errno.ENOTDIR, errno.EEXIST), _NO_FOLDER),
    errno.EROFS: "Choose another place.",
    errno.ENOENT: "Check the path.",
    errno.ENAMETOOLONG: "Choose a shorter name.",
}


class VoxtideError(ValueError):
    """Bad input or a refused request. The message names the file, the cause and the remedy."""


def explained(error: OSError) -> str:
    """Return the file, the cause and the remedy of what the system refused, as far as known."""
    cause = f"{error.strerror}." if error.strerror else str(error)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{cause} {_REMEDIES.get(error.errno, '')}".rstrip()
