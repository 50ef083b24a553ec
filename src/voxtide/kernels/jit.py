"""How every kernel is compiled: on first use, cached on disk, and without the GIL.

Division by zero gives infinity, and indices are not checked (`NUMBA_BOUNDSCHECK=1` checks them).
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching
from numba.core.registry import CPUDispatcher

_F = TypeVar("_F", bound=Callable[..., Any])

f32 = cast(Callable[[float], float], np.float32)
"""Numba widens arithmetic to 64 bits. Narrowing with these doubles what a vector holds."""
i32 = cast(Callable[[float], int], np.int32)


@cache
def _stamp(folder: Path) -> bytes:
    """Return a digest of what a folder's kernels may call: each other, and the shared ones."""
    sources = sorted({*Path(__file__).parent.glob("*.py"), *folder.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


class _ReadOnly(caching.InTreeCacheLocator):  # type: ignore[misc]
    """The last resort, where nothing can be written: load what the install folder holds."""

    def ensure_cache_path(self) -> None:
        pass


class _Places(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CacheImpl._locator_classes, _ReadOnly)


class _CheckedFile(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Numba writes its index before the code, so a kill or a race can pair it with other code."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        with suppress(OSError):  # a cache that cannot be read is none
            if (entry := super().load(key)) and entry[:2] == (self._source_stamp, key):
                return entry[2]
        return None


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Places

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba looks only at a function's own file, and would keep old helpers compiled into it.
        stamp = _stamp(Path(function.__code__.co_filename).parent)
        self._cache_file = _CheckedFile(self._cache_path, self._impl.filename_base, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full or read-only disk costs only the next run's time
            super().save_overload(sig, data)


class _Inlined(CPUDispatcher):  # type: ignore[misc]
    """Has no entry from Python, and no version for each constant: both take long to compile."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(tuple(map(numba.types.unliteral, args)), kws)

    def __call__(self, *args: Any) -> Any:
        return self.py_func(*args)


def _compile(function: _F, **options: bool) -> _F:
    inlined = options.get("forceinline", False)
    wrappers = {"no_cfunc_wrapper": True, "no_cpython_wrapper": inlined}
    common = {"nopython": True, "nogil": True, "error_model": "numpy"}
    kind = _Inlined if inlined else CPUDispatcher
    compiled = kind(function, targetoptions=common | wrappers | options)
    compiled._cache = _Cache(function)
    return cast(_F, compiled)


def kernel(function: _F) -> _F:
    """Compile a function that may allocate arrays."""
    return _compile(function)


def routine(function: _F) -> _F:
    """Compile a function that allocates nothing, and so need not count references.

    Numba counts them with atomic instructions, for each array at each call or slice.
    """
    return _compile(function, _nrt=False)


def inline(function: _F) -> _F:
    """Compile a small routine into each function that calls it."""
    return _compile(function, _nrt=False, forceinline=True)
