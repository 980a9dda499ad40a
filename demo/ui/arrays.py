"""Names for array types."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

F64 = NDArray[np.float64]
F32 = NDArray[np.float32]
I64 = NDArray[np.int64]
I32 = NDArray[np.int32]
U8 = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Triple = tuple[float, float, float]


def triple(values: ArrayLike) -> Triple:
    x, y, z = np.asarray(values, np.float64).tolist()
    return x, y, z
