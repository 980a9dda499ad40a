"""The program that decodes Draco meshes for `draco.py`, in a process of its own.

It reads requests from standard input, and fails when that closes. It imports nothing from
this package, whose start-up it does not need.
"""

import faulthandler
import pickle
import sys
from contextlib import suppress
from typing import Any

import DracoPy
import numpy as np
from numpy.typing import NDArray

# Draco's numbers for the integer types that DracoPy widens.
_NARROW = {1: "i1", 2: "u1", 3: "i2", 4: "u2"}


def _cap_memory(size: int) -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The hard limit is lower already.
            ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
            resource.setrlimit(resource.RLIMIT_DATA, (size, ceiling))


def _values(attribute: dict[str, Any]) -> NDArray[Any]:
    array = np.asarray(attribute["data"])
    if array.dtype.kind == "f":
        return array
    return array.astype(_NARROW.get(attribute["data_type"], array.dtype))


def main() -> None:
    """Answer each request with its faces and attributes. Any failure ends the process."""
    while True:
        data, ids, seconds, memory = pickle.load(sys.stdin.buffer)
        _cap_memory(memory)
        # This watchdog is a C thread, so it ends the process even from within a native loop.
        faulthandler.dump_traceback_later(seconds, exit=True)
        mesh = DracoPy.decode(data)
        arrays = [mesh.faces, *(_values(mesh.get_attribute_by_unique_id(id_)) for id_ in ids)]
        faulthandler.cancel_dump_traceback_later()
        for array in map(np.ascontiguousarray, arrays):
            sys.stdout.buffer.write(f"{array.dtype.str} {len(array)} {array[:1].size}\n".encode())
            sys.stdout.buffer.write(array.data)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
