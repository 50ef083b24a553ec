"""Routines whose arithmetic the compiler may rearrange, the same way on every run."""

from typing import cast

from voxtide.kernels.jit import _F, _compile

_FUSING = cast(bool, {"contract", "nsz"})


def fused(function: _F) -> _F:
    """Compile a routine that may multiply and add in one instruction. NaN still spreads."""
    return _compile(function, _nrt=False, fastmath=_FUSING)


def fused_inline(function: _F) -> _F:
    """Compile such a routine into each function that calls it."""
    return _compile(function, _nrt=False, fastmath=_FUSING, forceinline=True)


def vectorised(function: _F) -> _F:
    """Compile a routine that may also add in any order."""
    return _compile(function, _nrt=False, fastmath=True)
