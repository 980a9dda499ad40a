"""Labels written on a view, beside the points that they name."""

from collections.abc import Sequence

import numpy as np
from slimgui import imgui

import frustumcull as fc

from ...ui.palette import packed
from ..observer.annotations import Label
from ..state import Rect
from .widgets import fitted, tag

_RING = 7


def show_captions(labels: Sequence[Label], view: fc.View, area: Rect) -> None:
    """`area` is where the view's picture is. Labels stay within it, and clear of each other."""
    if not labels:
        return
    shares = view.project([label.point for label in labels]) / view.size
    taken: list[Rect] = []
    for label, (x, y) in zip(labels, (shares * area[2:] + area[:2]).tolist(), strict=True):
        if not area.holds(x, y):
            continue
        if label.ring:
            imgui.get_background_draw_list().add_circle((x, y), _RING, packed(label.color), 0, 2)
        text = fitted(label.text, min(area.width - 20, 240))
        width, height = np.add(imgui.calc_text_size(text), (12, 6)).tolist()
        left = min(max(x - width / 2, area.x + 3), area.x + area.width - width - 3)
        for top in (y - _RING - 3 - height, y + _RING + 3, y - _RING - 5 - 2 * height):
            box = Rect(left, top, width, height)
            within = area.y <= top <= area.y + area.height - height
            if within and not any(_overlap(box, other) for other in taken):
                taken.append(box)
                tag(left, top, text, label.color)
                break


def _overlap(a: Rect, b: Rect) -> bool:
    return -a.width < a.x - b.x < b.width and -a.height < a.y - b.y < b.height
