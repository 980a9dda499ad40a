"""Small pieces that the panels share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from slimgui import imgui

from ...ui import palette
from ...ui.gui import Gui, plain
from ...ui.palette import Color, packed, rgba
from ...ui.theme import FONT_SIZE
from ..state import ViewerState
from .tooltips import TOOLTIPS, tooltip

# For each button, whether it is lit, and what it does.
Switches = dict[str, tuple[bool, Callable[[ViewerState], None]]]
SMALL = 13.5
# No more than this many characters of a name can fit in a panel.
_LONGEST = 120
_FLAGS = imgui.WindowFlags
_PANEL = (
    _FLAGS.NO_TITLE_BAR
    | _FLAGS.NO_RESIZE
    | _FLAGS.NO_MOVE
    | _FLAGS.NO_NAV
    | _FLAGS.NO_FOCUS_ON_APPEARING
    | _FLAGS.ALWAYS_AUTO_RESIZE
)


@contextmanager
def panel(
    name: str,
    corner: tuple[float, float],
    width: float,
    room: float,
    pivot: tuple[float, float] = (0, 0),
) -> Iterator[None]:
    """A window as tall as what it holds, which scrolls past `room`. Its `pivot` is at `corner`."""
    imgui.set_next_window_pos(corner, imgui.Cond.ALWAYS, pivot)
    imgui.set_next_window_size_constraints((width, 0), (width, max(room, 40)))
    imgui.push_style_var(imgui.StyleVar.WINDOW_BORDER_SIZE, 1)
    imgui.push_style_color(imgui.Col.BORDER, rgba(palette.CONTROL))
    imgui.begin(name, flags=_PANEL)
    imgui.pop_style_color()
    imgui.pop_style_var()
    yield
    imgui.end()


@contextmanager
def font(face: imgui.Font | None = None, size: float = FONT_SIZE) -> Iterator[None]:
    imgui.push_font(face, size)
    yield
    imgui.pop_font()


def write(text: str, color: Color = palette.TEXT) -> None:
    imgui.text_colored(rgba(color), text)


def wrapped(text: str, color: Color = palette.TEXT) -> None:
    """A paragraph, which may quote names from a file."""
    imgui.push_text_wrap_pos(0)
    write(plain(text), color)
    imgui.pop_text_wrap_pos()


def heading(gui: Gui, text: str, color: Color = palette.TEXT) -> None:
    with font(gui.bold):
        wrapped(text, color)


def note(text: str, color: Color = palette.MUTED) -> None:
    with font(size=SMALL):
        wrapped(text, color)


def flush_right(text: str, color: Color = palette.TEXT, edge: float | None = None) -> None:
    """End `text` at the cell's right, or go on with the line and end it at the window's `edge`."""
    if edge is None:
        edge = imgui.get_cursor_pos_x() + imgui.get_content_region_avail()[0]
    else:
        imgui.same_line()
    imgui.set_cursor_pos_x(edge - imgui.calc_text_size(text)[0])
    write(text, color)


def fitted(text: str, width: float) -> str:
    """Someone else's text, with an ellipsis for its middle if it is wider than `width`. Names often
    differ only in a prefix or in a number at the end, so both ends stay."""
    shown, kept = plain(text, _LONGEST), min(len(text), _LONGEST)
    while kept > 1 and (wide := imgui.calc_text_size(shown)[0]) > width:
        kept = max(min(int(kept * width / wide), kept - 1), 1)
        shown = f"{plain(text[: kept // 2])}…{plain(text[kept // 2 - kept :])}"
    return shown


def swatch(color: Color) -> None:
    """A square of colour, which the line goes on from."""
    (x, y), line = imgui.get_cursor_screen_pos(), imgui.get_text_line_height()
    top = y + line / 2 - 5
    imgui.get_window_draw_list().add_rect_filled((x, top), (x + 10, top + 10), packed(color), 2)
    imgui.dummy((9, line))
    imgui.same_line()


def ramp(stops: Sequence[Color], values: Sequence[str]) -> None:
    """A colour scale across the panel, with the value at each of its stops."""
    (x, y), width = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail()[0]
    step = width / (len(stops) - 1)
    for number in range(len(stops) - 1):
        left, right = packed(stops[number]), packed(stops[number + 1])
        imgui.get_window_draw_list().add_rect_filled_multi_color(
            (x + number * step, y), (x + (number + 1) * step, y + 10), left, right, right, left
        )
    imgui.dummy((width, 8))
    with font(size=SMALL):
        start = imgui.get_cursor_pos_x()
        write(values[0], palette.MUTED)
        for number, value in enumerate(values[1:], 1):
            middle = number * step + imgui.calc_text_size(value)[0] / 2
            flush_right(value, palette.MUTED, start + min(middle, width))


def tag(x: float, y: float, text: str, color: Color = palette.TEXT) -> None:
    """Text on a dark pill, straight on the picture, from its top left."""
    (width, height), draw_list = imgui.calc_text_size(text), imgui.get_background_draw_list()
    x, y = round(x), round(y)
    draw_list.add_rect_filled(
        (x, y), (x + width + 12, y + height + 6), packed(palette.PANEL, 0.82), 5
    )
    draw_list.add_text((x + 6, y + 3), packed(color), text)


def count(number: int) -> str:
    """Exact while that fits in a column."""
    if number < 1_000_000:
        return f"{number:,}"
    unit, suffix = (1e6, "M") if number < 999_500_000 else (1e9, "G")
    return f"{number / unit:.{2 if number < 99.99 * unit else 0}f} {suffix}"


def measure(value: float, figures: int = 4) -> str:
    """A length in at most nine characters, with a true minus sign."""
    if 1e3 <= abs(value) < 1e6:
        text = f"{value:,.0f}"
    elif value == 0 or 0.01 <= abs(value) < 1e3:
        text = f"{float(f'{value:.{figures}g}'):zg}"
    else:
        text = f"{value:.2e}".replace("e+", "e").replace("e0", "e").replace("e-0", "e-")
    return text.replace("-", "−")


def milliseconds(value: float) -> str:
    return f"{value:,.{2 if value < 1 else 1 if value < 100 else 0}f} ms"


def buttons(
    names: Iterable[str],
    lit: Iterable[str | None],
    across: int | Sequence[float] = 3,
    *,
    disabled: dict[str, str] | None = None,
    color: Color = palette.ACCENT,
) -> str | None:
    """Rows of so many equal buttons, or of buttons with those shares of the width. `disabled` gives
    the reason for each that is greyed out."""
    shares = [1 / across] * across if isinstance(across, int) else across
    width = imgui.get_content_region_avail()[0] - 4 * (len(shares) - 1)
    pressed, lit, disabled = None, set(lit), disabled or {}
    imgui.push_style_var_x(imgui.StyleVar.FRAME_PADDING, 0)
    for number, name in enumerate(names):
        if column := number % len(shares):
            imgui.same_line(0, 4)
        colors = {imgui.Col.BUTTON: color, imgui.Col.BUTTON_HOVERED: color} if name in lit else {}
        if colors:
            colors[imgui.Col.TEXT] = palette.PANEL
        for part, shade in colors.items():
            imgui.push_style_color(part, rgba(shade))
        imgui.begin_disabled(name in disabled)
        if imgui.button(name, (width * shares[column], 0)):
            pressed = name
        imgui.end_disabled()
        imgui.pop_style_color(len(colors))
        tooltip(disabled.get(name) or TOOLTIPS[name])
    imgui.pop_style_var()
    return pressed


def switch_row(state: ViewerState, switches: Switches) -> None:
    lit = [name for name, (on, _) in switches.items() if on]
    if chosen := buttons(switches, lit, len(switches)):
        switches[chosen][1](state)


def fold(name: str) -> bool:
    """A heading that is shut at first. Returns whether it is open."""
    opened, _ = imgui.collapsing_header(name)
    tooltip(TOOLTIPS[name])
    return opened


def scrolling_rows(name: str, total: int, shown: int, *, rewind: bool = False) -> Iterator[int]:
    """A list that is at most `shown` rows high. It yields only the rows that are scrolled into
    view, so its cost does not depend on the `total`."""
    height = imgui.get_text_line_height_with_spacing()
    imgui.begin_child(name, (0, max(min(total, shown), 1) * height))
    if rewind:
        imgui.set_scroll_y(0)
    first = int(imgui.get_scroll_y() / height)
    for row in range(first, min(first + shown + 1, total)):
        imgui.set_cursor_pos_y(row * height)
        yield row
    imgui.set_cursor_pos_y(max(total * height - 5, 0))
    imgui.dummy((1, 1))
    imgui.end_child()


def choice(
    number: int, text: str, selected: bool, aside: str = "", width: float | None = None
) -> bool:
    """A row of a list. The text is no part of its label, where `##` would hide the rest.
    An `aside` follows it, if there is room."""
    left, width = imgui.get_cursor_pos_x(), width or imgui.get_content_region_avail()[0]
    clicked, _ = imgui.selectable(f"##{number}", selected)
    tooltip(f"Choose {text}{f', under {aside}' if aside else ''}.")
    imgui.same_line(left)
    write(text := fitted(text, width))
    if aside and (room := width - imgui.calc_text_size(text)[0] - 8) > 30:
        imgui.same_line(0, 8)
        write(fitted(aside, room), palette.MUTED)
    return clicked
