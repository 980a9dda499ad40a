"""Draco decompression, in a child process, because damaged data can crash or hang the decoder."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frustumcull.errors import InputError

_WORKER = [sys.executable, "-P", str(Path(__file__).with_name("draco_worker.py"))]
# What one mesh may take: a fixed share, and for each vertex and index some tens of times the need.
_SECONDS, _SECONDS_EACH = 1.5, 1e-5
_MEMORY, _MEMORY_EACH = 512 << 20, 1024


class DracoDecoder:
    """One child process, which serves every mesh of a load. Call `close` when done."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            _WORKER,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # OpenBLAS reserves memory for each core, which would count against the child's cap.
            env=os.environ
            | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )

    def decode(self, data: bytes, ids: list[int], size: int) -> list[NDArray[Any]]:
        """The (T, 3) faces, then the (V, k) attribute with each of `ids`.

        `size` is the number of vertices and indices that the file declares for the mesh.
        """
        requests, answers = self._process.stdin, self._process.stdout
        assert requests is not None and answers is not None
        size += len(data)
        arrays = []
        try:
            seconds, memory = _SECONDS + _SECONDS_EACH * size, _MEMORY + _MEMORY_EACH * size
            pickle.dump((data, ids, seconds, memory), requests)
            requests.flush()
            for _ in range(len(ids) + 1):
                code, rows, width = answers.readline().decode().split()
                shape, kind = (int(rows), int(width)), np.dtype(code)
                content = answers.read(shape[0] * shape[1] * kind.itemsize)
                arrays.append(np.frombuffer(content, kind).reshape(shape))
        except (OSError, ValueError) as error:
            raise InputError("its Draco data is damaged, and cannot be decoded") from error
        return arrays

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass
