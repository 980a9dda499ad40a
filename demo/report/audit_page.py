"""An audit's page."""

from collections.abc import Sequence
from typing import NamedTuple

from frustumcull.measure.audit.budgets import Failure
from frustumcull.measure.audit.findings import Finding
from frustumcull.measure.audit.plan import FloorPlan
from frustumcull.measure.audit.result import Audit

from ..ui.text import counted
from . import audit_charts, audit_words, page
from .figures import percent, short_count

_METHOD = (
    "Costs are counted on the processor, for a culler that keeps or drops whole objects. It tests "
    "each one's box against the frustum and against the finished frame's depth. Whatever blends "
    "leaves no depth. Each saving is for that change alone, in a mean frame."
)
_NAMED, _MOST_CASES = 3, 200


class Picture(NamedTuple):
    jpeg: bytes
    opener: str  # the command that opens the viewer there


def audit_page(
    command: str,
    result: Audit,
    failed: Sequence[Failure],
    plan: FloorPlan,
    of_views: Sequence[Picture],
    of_findings: Sequence[Picture],
) -> bytes:
    count, most_draws = len(result.findings), max(view.draw_calls for view in result.worst_views)
    tiles = [
        (short_count(result.mean("triangles")), "triangles in a mean frame"),
        (short_count(result.worst_views[0].triangles_drawn), "triangles at worst"),
        (short_count(result.mean("draw_calls")), "draw calls in a mean frame"),
        (short_count(most_draws), "draw calls at worst"),
        (f"{count}", f"thing{'s' * (count != 1)} to change"),
    ]
    views = (
        page.figure(
            picture.jpeg,
            f"Worst view {number}",
            f"<b>{number}. {audit_words.view_cost(view)}</b>"
            f"{page.text(audit_words.view_details(view))}{page.command(picture.opener)}",
        )
        for number, (view, picture) in enumerate(zip(result.worst_views, of_views, strict=True), 1)
    )
    on_path = sum(view.pose.angles is None for view in result.views) > 1
    parts = [
        *(f'<p class="wrong">{page.text(" ".join(audit_words.failure(f)))}</p>' for f in failed),
        page.tiles(tiles),
        f"<p>{page.text(audit_words.summary(result))}</p>",
        *[
            "<h2>What to change</h2>",
            page.note(
                "Each picture marks the first object in orange, even through walls. Each command "
                f"opens the viewer there. {audit_words.NET_SAVING}"
            ),
        ]
        * bool(count),
        *(_finding(result, *pair) for pair in zip(result.findings, of_findings, strict=True)),
        page.note(audit_words.detail_hint(result)),
        page.note(audit_words.off_path(result)),
        "<h2>The cost of standing there</h2>",
        page.note(
            "From above, with x across and z down. Colour is the most triangles drawn in any "
            f"direction, measured at {counted(plan.measured, 'place')}. The numbers are the worst "
            "views."
            + " The line is the path." * on_path
            + " Whole objects cost about the same everywhere here, so this counts clusters."
            * result.merged
        ),
        page.chart(audit_charts.floor_plan(result, plan), "The level from above, coloured by cost"),
        "<h2>The worst views</h2>",
        f'<div class="views">{"".join(views)}</div>',
        page.chart(audit_charts.along_path(result), "Triangles along the path") if on_path else "",
        page.conditions(command, "used only for the pictures", _METHOD),
    ]
    return page.page(f"What to change in {result.scene.name}", audit_words.about(result), parts)


def _finding(result: Audit, finding: Finding, picture: Picture) -> str:
    triangles, draw_calls = finding.triangles_saved, finding.draw_calls_saved
    saving = "It costs a mean frame nothing, since it is always culled."
    if triangles or draw_calls:
        share = percent(triangles / result.mean("triangles"))
        calls = f", with {abs(draw_calls):.2f} draw calls {'more' if draw_calls < 0 else 'fewer'}"
        saving = (
            f"Net saving {short_count(finding.net_saving)}: {counted(triangles, 'triangle')} "
            f"({share} of a mean frame){calls if draw_calls else ''}."
        )
    names = page.text(audit_words.names(result, finding.items, _NAMED))
    cases = "".join(
        f"<p><b>{page.text(audit_words.names(result, case.items, 1))}</b> "
        f"{page.text(case.advice)}</p>"
        for case in finding.cases[:_MOST_CASES]
    )
    if cases:
        cases = f'<details class="note"><summary>Case by case</summary>{cases}</details>'
    return (
        f'<div class="finding">{page.figure(picture.jpeg, f"The {finding.kind} finding", "")}<div>'
        f"<p><code>{finding.kind}</code> <b>{names}</b></p><p>{page.text(finding.advice)}</p>"
        f"{page.note(saving)}{cases}{page.command(picture.opener)}</div></div>"
    )
