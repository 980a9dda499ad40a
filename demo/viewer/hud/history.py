"""The recent frames' times, and their graph."""

from collections import deque
from typing import NamedTuple

import numpy as np
from slimgui import imgui

from ...ui import palette
from ...ui.palette import packed
from .widgets import SMALL, font, milliseconds

_LENGTH = 120
# The figures average about this long, so that they can be read.
_AVERAGED_MS = 500.0


class Times(NamedTuple):
    """`frame_ms` is a frame's own cost, `cull_ms` part of that, and `wait_ms` what came after."""

    frame_ms: float
    cull_ms: float
    wait_ms: float


class History:
    """`before` has the last mode and its times, once the mode has changed."""

    def __init__(self) -> None:
        self._frames: deque[tuple[str, Times]] = deque(maxlen=_LENGTH)
        self.before: tuple[str, Times] | None = None

    def __len__(self) -> int:
        return len(self._frames)

    @property
    def mode(self) -> str:
        """The latest frame's."""
        return self._frames[-1][0]

    def add(self, mode: str, frame_ms: float, cull_ms: float, wait_ms: float = 0.0) -> None:
        if self._frames and mode != self.mode:
            self.before = self.mode, self.recent()
        self._frames.append((mode, Times(frame_ms, cull_ms, wait_ms)))

    def recent(self) -> Times:
        """The means over the last moment, in the latest mode alone."""
        latest, elapsed = [], 0.0
        for mode, times in reversed(self._frames):
            if mode != self.mode or elapsed > _AVERAGED_MS:
                break
            latest.append(times)
            elapsed += times.frame_ms + times.wait_ms
        return Times(*(sum(column) / len(latest) for column in zip(*latest, strict=True)))

    def changes(self) -> list[tuple[int, str]]:
        """Each change of mode, as the number of the first frame after it and the new mode."""
        modes = [mode for mode, _ in self._frames]
        return [(n, modes[n]) for n in range(1, len(modes)) if modes[n] != modes[n - 1]]

    def graph(self, height: float) -> None:
        """Frame time across the panel, from 0 at the bottom, with the newest at the right."""
        (x, y), width = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail()[0]
        imgui.dummy((width, height))
        draw_list = imgui.get_window_draw_list()
        draw_list.add_rect_filled((x, y), (x + width, y + height), packed(palette.CONTROL, 0.55), 3)
        times = np.array([each.frame_ms for _, each in self._frames])
        top = max(times.max(), 1e-3)
        xs = x + width * (1 - np.arange(len(times))[::-1] / (_LENGTH - 1))
        ys = y + height - 2 - times / top * (height - SMALL - 5)
        draw_list.add_polyline(
            np.stack([xs, ys], 1), packed(palette.ACCENT), imgui.DrawFlags.NONE, 1.5
        )
        with font(size=SMALL - 1):
            peak, free = f"peak {milliseconds(top)}", x + width
            for number, mode in self.changes()[::-1]:
                at, wide = float(xs[number]), imgui.calc_text_size(mode)[0]
                draw_list.add_line((at, y), (at, y + height), packed(palette.WARNING, 0.8))
                if at + wide + 5 < free:
                    draw_list.add_text((at + 4, y + 1), packed(palette.WARNING), mode)
                free = at
            if x + imgui.calc_text_size(peak)[0] + 8 < free:
                draw_list.add_text((x + 4, y + 1), packed(palette.MUTED), peak)
