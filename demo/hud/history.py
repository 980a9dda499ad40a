"""The recent frames' times, and their graph."""

from collections import deque

import numpy as np
from slimgui import imgui

from .. import palette
from ..palette import packed
from .widgets import SMALL, font, milliseconds

_LENGTH = 120
# The figures average about this long, so that they can be read.
_AVERAGED_MS = 500.0


class History:
    def __init__(self) -> None:
        self._frames: deque[tuple[str, float, float]] = deque(maxlen=_LENGTH)

    def __len__(self) -> int:
        return len(self._frames)

    def add(self, mode: str, frame_ms: float, cull_ms: float) -> None:
        self._frames.append((mode, frame_ms, cull_ms))

    def recent(self) -> tuple[float, float]:
        """The mean frame and cull times of the last moment, in the latest mode alone."""
        frames, frame_sum, cull_sum = 0, 0.0, 0.0
        for mode, frame_ms, cull_ms in reversed(self._frames):
            if mode != self._frames[-1][0] or frame_sum > _AVERAGED_MS:
                break
            frames, frame_sum, cull_sum = frames + 1, frame_sum + frame_ms, cull_sum + cull_ms
        return frame_sum / frames, cull_sum / frames

    def changes(self) -> list[tuple[int, str]]:
        """Each change of mode, as the number of the first frame after it and the new mode."""
        modes = [mode for mode, _, _ in self._frames]
        return [(n, modes[n]) for n in range(1, len(modes)) if modes[n] != modes[n - 1]]

    def graph(self, height: float) -> None:
        """Frame time across the panel, from 0 at the bottom, with the newest at the right."""
        (x, y), width = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail()[0]
        imgui.dummy((width, height))
        sheet = imgui.get_window_draw_list()
        sheet.add_rect_filled((x, y), (x + width, y + height), packed(palette.CONTROL, 0.55), 3)
        times = np.array([frame_ms for _, frame_ms, _ in self._frames])
        top = max(times.max(), 1e-3)
        xs = x + width * (1 - np.arange(len(times))[::-1] / (_LENGTH - 1))
        ys = y + height - 2 - times / top * (height - SMALL - 5)
        sheet.add_polyline(np.stack([xs, ys], 1), packed(palette.ACCENT), imgui.DrawFlags.NONE, 1.5)
        with font(size=SMALL - 1):
            peak, free = f"peak {milliseconds(top)}", x + width
            for number, mode in self.changes()[::-1]:
                at, wide = float(xs[number]), imgui.calc_text_size(mode)[0]
                sheet.add_line((at, y), (at, y + height), packed(palette.WARNING, 0.8))
                if at + wide + 5 < free:
                    sheet.add_text((at + 4, y + 1), packed(palette.WARNING), mode)
                free = at
            if x + imgui.calc_text_size(peak)[0] + 8 < free:
                sheet.add_text((x + 4, y + 1), packed(palette.MUTED), peak)
