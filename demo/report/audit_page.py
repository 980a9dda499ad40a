"""An audit's page."""

from collections.abc import Sequence

from frustumcull.measure.audit.findings import Finding
from frustumcull.measure.audit.plan import FloorPlan
from frustumcull.measure.audit.run import Audit

from ..ui.text import counted
from . import audit_charts, audit_words, page
from .figures import percent, short_count

_MEANINGS = {
    "heavy": "Far more triangles than the pixels that it ever covers.",
    "oversized": "Its bound is mostly empty, so it is drawn where none of it shows.",
    "duplicate": "The same geometry twice in the same place.",
    "never_seen": "Drawn or not, it shows from nowhere on the path.",
    "see_through": "Its material blends although it is solid.",
}
_METHOD = (
    "Triangles are counted for a culler that keeps or drops whole objects, by testing each one's "
    "box against the frustum and against the finished frame's depth. Whatever blends leaves no "
    "depth. Each saving is for that change alone, in a mean frame."
)
_NAMED = 8


def audit_page(
    command: str, result: Audit, plan: FloorPlan, pictures: Sequence[bytes], openers: Sequence[str]
) -> bytes:
    """For each worst view, `pictures` has a JPEG file and `openers` the viewer's command."""
    worst, drawn = result.worst_views[0], float(result.drawn.mean())
    count = len(result.findings)
    tiles = [
        (short_count(drawn), "triangles in a mean frame"),
        (short_count(worst.triangles_drawn), "drawn in the worst view"),
        (short_count(worst.triangles_shown), "of those show in a pixel"),
        (f"{count}", f"thing{'s' * (count != 1)} to change"),
    ]
    views = (
        page.figure(
            jpeg,
            f"Worst view {number}",
            f"<b>{number}. {audit_words.view_cost(view)}</b>At {view.time:.3g} s. Largest: "
            f"{page.text(audit_words.costliest(view) or 'none')}.{page.command(opener)}",
        )
        for number, (view, jpeg, opener) in enumerate(
            zip(result.worst_views, pictures, openers, strict=True), 1
        )
    )
    parts = [
        page.tiles(tiles),
        f"<p>{page.text(audit_words.summary(result))}</p>",
        *["<h2>What to change</h2>"] * bool(count),
        *(_finding(result, finding) for finding in result.findings),
        page.note(audit_words.detail_hint(result)),
        page.note(audit_words.off_path(result)),
        "<h2>The cost of standing there</h2>",
        page.note(
            "From above, with x across and z down. "
            "Colour is the triangles drawn when facing the costliest of four ways, measured at "
            f"{counted(plan.measured, 'place')} and blended between them. The line is the path, "
            "and the numbers are the worst views."
            + " Whole objects cost about the same everywhere here, so this counts clusters."
            * result.merged
        ),
        page.chart(audit_charts.floor_plan(result, plan), "The level from above, coloured by cost"),
        "<h2>The worst views</h2>",
        page.note("Each command opens the viewer at that place."),
        f'<div class="views">{"".join(views)}</div>',
        *[page.chart(audit_charts.along_path(result), "Triangles drawn along the path")]
        * (len(result.times) > 1),
        page.conditions(command, result.renderer, _METHOD),
    ]
    return page.page(f"What to change in {result.scene.name}", audit_words.about(result), parts)


def _finding(result: Audit, finding: Finding) -> str:
    saved = finding.triangles_saved
    share = f"<br>{percent(saved / result.drawn.mean())} of a frame" if saved else ""
    names = page.text(audit_words.names(result, finding.objects.tolist(), _NAMED))
    return (
        f'<div class="finding"><div><b>{short_count(saved)}</b><span class="note">triangles saved'
        f"{share}</span></div><div><p><code>{finding.kind}</code> "
        f"<b>{names}</b></p><p>{page.text(finding.advice)}</p>"
        f"{page.note(_MEANINGS[finding.kind])}</div></div>"
    )
