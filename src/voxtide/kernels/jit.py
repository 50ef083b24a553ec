"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_F = TypeVar("_F", bound=Callable[..., Any])
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: _F) -> _F:
    """Compile on first use and cache on disk. Releases the GIL; division by zero gives inf."""
    return cast(_F, numba.njit(**_OPTIONS)(function))


def inline(function: _F) -> _F:
    """Compile a small helper into each kernel that calls it."""
    return cast(_F, numba.njit(forceinline=True, **_OPTIONS)(function))
