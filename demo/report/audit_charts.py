"""An audit's charts, as SVG. They hold only numbers, never a user's text."""

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter

from frustumcull.measure.audit.plan import FloorPlan
from frustumcull.measure.audit.result import Audit

from .charts import STYLE, WIDTH, as_svg, new_figure, tick_text

_INK, _PATH, _COST = "#1c2330", "#1459c7", "#d9541e"
_PATH_POINTS = 1200
# In inches: a plan any taller would not fit on a screen.
_TALLEST = 6.5


@matplotlib.rc_context(STYLE)
def floor_plan(result: Audit, plan: FloorPlan) -> bytes:
    """Each storey from above, on one scale of colour, with the path and the worst views."""
    left, right, near, far = plan.extent
    shape, count = (near - far) / (right - left), len(plan.storeys)
    columns = min(count, 3 if shape > 1.3 else 2 if shape > 0.45 else 1)
    rows = -(-count // columns)
    height = rows * (min(WIDTH / columns * shape, _TALLEST) + 0.45) + 0.8
    figure = Figure((WIDTH, height), dpi=150, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    costs = np.array([storey.costs for storey in plan.storeys])
    scale = Normalize(np.nanmin(costs) * 0.9, max(np.nanmax(costs), 1))

    tour = result.scene.tour
    moments = tour.sample_times(_PATH_POINTS)
    eyes = np.array([tour.at(moment)[0] for moment in moments])
    flown = np.diff(np.searchsorted(tour.times[tour.cuts], moments, "right"), prepend=0) == 0
    for number, (ax, storey) in enumerate(zip(axes, plan.storeys, strict=False)):
        gray = storey.picture.mean(axis=2)
        ax.imshow(gray, "gray", vmin=-200, vmax=255, extent=plan.extent)
        colors = ax.imshow(
            storey.costs, "YlOrRd", scale, alpha=0.72, extent=plan.extent, interpolation="nearest"
        )
        walls = LineCollection(list(storey.walls), colors=_INK, linewidths=0.5, rasterized=True)
        ax.add_collection(walls, autolim=False)
        here = flown & (plan.storey_of(eyes[:, 1]) == number)
        x, _, z = np.where(here[:, None], eyes, np.nan).T
        halo = [withStroke(linewidth=2.8, foreground="white")]
        if result.viewed_from != "floor":
            ax.plot(x, z, color=_PATH, linewidth=1.3, path_effects=halo)
        for view in result.worst_views:
            if plan.storey_of(np.array(view.eye[1])) == number:
                ahead = np.subtract(view.target, view.eye)[::2] * (1, -1)
                # Views from one place share a badge, which would otherwise hide the one below.
                ranks = (
                    n for n, other in enumerate(result.worst_views, 1) if other.eye == view.eye
                )
                label = ",".join(map(str, ranks))
                _badge(ax, label, view.eye[0], view.eye[2], ahead / (np.hypot(*ahead) or 1))
        ax.set(xlim=(left, right), ylim=(near, far))
        ax.tick_params(labelsize=8)
        if count > 1:
            ax.set_title(f"Storey {number + 1}, with the eye at y = {storey.height:.4g}")
    for ax in axes[count:]:
        ax.remove()
    bar = figure.colorbar(
        colors,
        ax=axes[:count],
        location="top",
        fraction=0.16 / height,
        aspect=40,
        pad=0.25 / height,
    )
    bar.set_label("triangles drawn" + ", in clusters" * result.merged)
    bar.formatter = FuncFormatter(tick_text)
    return as_svg(figure)


@matplotlib.rc_context(STYLE)
def along_path(result: Audit) -> bytes:
    figure, (ax,) = new_figure(2.4)
    own = [(view.moment, view.triangles) for view in result.views if view.pose.angles is None]
    times, drawn = np.array(own).T
    ax.fill_between(times, drawn, color=_COST, alpha=0.15, linewidth=0)
    ax.plot(times, drawn, color=_COST, linewidth=1.6)
    for rank, view in enumerate(result.worst_views, 1):
        if view.time is not None:
            _badge(ax, str(rank), view.time, view.triangles_drawn)
    ax.set(xlabel="seconds along the path", ylabel="triangles drawn")
    ax.set_ylim(0, 1.15 * drawn.max() or 1)
    ax.yaxis.set_major_formatter(FuncFormatter(tick_text))
    ax.margins(x=0.015)
    ax.grid(axis="y")
    return as_svg(figure)


def _badge(ax: Axes, label: str, x: float, y: float, heading: np.ndarray | None = None) -> None:
    """A numbered disc, with an arrow if it has a `heading` on the page."""
    if heading is not None:
        arrow = {"arrowstyle": "<|-", "color": _INK, "shrinkA": 0, "shrinkB": 0, "linewidth": 1.5}
        ax.annotate("", (x, y), tuple(22 * heading), textcoords="offset points", arrowprops=arrow)
    disc = {"boxstyle": "circle,pad=0.25", "facecolor": _INK, "edgecolor": "white"}
    ax.text(x, y, label, color="white", weight="bold", ha="center", va="center", bbox=disc)
