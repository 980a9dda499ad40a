"""The one set of options with which every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Kernels check no bounds: validate before calling.

    There is no `fastmath`, because an infinite far plane must compare as infinity.
    """
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """As `kernel`, for a step that other kernels take for every object. It must not allocate.

    Without this, each call also counts references to every array that it is given.
    """
    options = {"cache": True, "error_model": "numpy", "forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(**options)(function))


# Widens an integer inside a kernel. A kernel that is called with both int32 and int64, or with a
# literal, would be compiled once for each.
wide = cast(Callable[[Any], int], np.int64)
