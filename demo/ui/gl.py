"""OpenGL odds and ends that the ImGui backend and debug drawing share."""

import moderngl

# Blend factors.
OVER = (moderngl.SRC_ALPHA, moderngl.ONE_MINUS_SRC_ALPHA)


def upload(buffer: moderngl.Buffer, data: bytes) -> None:
    """Give `buffer` new contents in fresh storage, so that no draw of the old is waited for."""
    if data:
        buffer.orphan(len(data))
        buffer.write(data)
