"""Array type names, and the checks that every public entry point applies to its arguments."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from frustumcull.errors import InputError

F64 = NDArray[np.float64]
F32 = NDArray[np.float32]
I64 = NDArray[np.int64]
I32 = NDArray[np.int32]
U32 = NDArray[np.uint32]
U8 = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Shape = tuple[int | None, ...]
Vectors = Literal["column", "row"]


def _shaped(values: ArrayLike, name: str, shape: Shape, kinds: str) -> NDArray[np.generic]:
    try:
        array = np.asarray(values)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} must be a regular array of numbers") from error
    if array.shape == (0,) and shape[:1] in ((None,), (0,)):
        return array.reshape([n or 0 for n in shape])
    if array.dtype.kind not in kinds:
        wanted = "real numbers" if "f" in kinds else "whole numbers"
        raise InputError(f"{name} must hold {wanted}, not {array.dtype}")
    if array.ndim != len(shape) or any(
        want is not None and want != got for want, got in zip(shape, array.shape, strict=True)
    ):
        expected = str(shape).replace("None", "N")
        raise InputError(f"{name} must have shape {expected}, not {array.shape}")
    return array


def real_array(values: ArrayLike, name: str, shape: Shape) -> F64:
    """`values` as finite, contiguous float64, not copied if it is that already.

    A None in `shape` matches any length.
    """
    array = np.asarray(_shaped(values, name, shape, "iuf"), np.float64, order="C")
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, but there is a NaN or an infinity")
    return array


def index_array(values: ArrayLike, name: str, shape: Shape, count: int) -> I32:
    """`values` as contiguous int32, each from 0 to `count` − 1."""
    array = _shaped(values, name, shape, "iu")
    if array.size:
        for extreme in (int(array.min()), int(array.max())):
            if not 0 <= extreme < count:
                raise InputError(f"{name}: index {extreme} is out of range for {count:,} items")
    return np.asarray(array, np.int32, order="C")


def column_matrices(values: ArrayLike, name: str, shape: Shape, vectors: Vectors) -> F64:
    """`values` as matrices that act on column vectors, whichever kind they were made for."""
    if vectors not in ("column", "row"):
        raise InputError(f'vectors must be "column" or "row", not {vectors!r}')
    matrices = real_array(values, name, shape)
    return matrices if vectors == "column" else np.ascontiguousarray(matrices.swapaxes(-1, -2))
