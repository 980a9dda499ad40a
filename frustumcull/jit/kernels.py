"""The one set of options with which every kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
import numpy as np

if TYPE_CHECKING:
    from frustumcull.jit.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def disk_cache(function: Callable[..., Any]) -> "KernelCache | None":
    """The function's cache, or None if it cannot have one and must be compiled in every run.

    That happens when no folder can be written, as in a read-only container, and when numba has
    changed the private names that the cache is built on.
    """
    with suppress(Exception):
        from frustumcull.jit.cache import KernelCache

        return KernelCache(function)
    return None


def _dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A `Kernel`, or numba's own dispatcher if the private names that `Kernel` needs have changed.
    numba's takes longer to compile."""
    if not numba.config.DISABLE_JIT:
        with suppress(Exception):
            from frustumcull.jit.compiler import Kernel

            return Kernel(function, options)
    return numba.jit(**options)(function)


def _compiled(function: Function, **options: bool) -> Function:
    compiled = _dispatcher(function, _OPTIONS | options)
    # A closure is not cached, because its source does not say what values it captured.
    if function.__closure__ is None and (cache := disk_cache(function)):
        compiled._cache = cache  # numba has no public way to supply a cache
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Kernels check no bounds: validate before calling.

    Set NUMBA_BOUNDSCHECK=1 to have an access out of bounds raise IndexError while debugging.
    There is no `fastmath`, because an infinite far plane must compare as infinity. A kernel that
    passes arrays to other kernels in a tight loop should first wrap them in `simd.borrowed`.
    """
    return _compiled(function)


def unlocked(function: Function) -> Function:
    """As `kernel`, but it releases the GIL. Use it for long work."""
    return _compiled(function, nogil=True)


def inlined(function: Function) -> Function:
    """As `kernel`, but always inlined. Use it for small helpers in other kernels' inner loops."""
    return _compiled(function, forceinline=True)


# Widens an integer inside a kernel. A kernel that is called with both int32 and int64, or with a
# literal, would be compiled once for each.
wide = cast(Callable[[Any], int], np.int64)
# As `wide`, for an index that is never negative. It spares numba's check for one that is.
unsigned = cast(Callable[[Any], int], np.uint64)
