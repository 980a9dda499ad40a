"""The pictures for an audit's page. This is the only part of the audit that needs OpenGL."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageFilter

import frustumcull as fc
from frustumcull.measure.audit.aimed import camera_on, silhouette
from frustumcull.measure.audit.budgets import Failure
from frustumcull.measure.audit.findings import Finding
from frustumcull.measure.audit.plan import floor_plan
from frustumcull.measure.audit.result import Audit

from ..report.audit_page import Picture, audit_page
from . import drawing
from .outputs import encoded
from .progress import working

# The longer sides of the pictures of the worst views and of the findings.
_VIEW_SIDE, _FINDING_SIDE = 896, 560
# What a finding is about is tinted by this much, and outlined, even behind other things.
_MARK, _TINT = (255, 106, 20), 0.3


def audit_report(
    result: Audit, failed: list[Failure], command: str, opener: Callable[[fc.Camera, float], str]
) -> bytes:
    """The page. `opener` gives the command that opens the viewer at a camera and a moment."""
    scene = result.scene
    drawing.choose_detail(scene, 0)
    with drawing.offscreen() as ctx, drawing.rendering(ctx, scene) as renderer:
        renderer.outline = scene.sky.eye_light is not None

        def picture(camera: fc.Camera, moment: float, finding: Finding | None = None) -> Picture:
            size = _shrunk(result.size, _FINDING_SIDE if finding else _VIEW_SIDE)
            scene.set_time(moment)
            view = renderer.settle(camera, size).view
            image = Image.fromarray(renderer.picture())
            if finding:
                _mark(image, silhouette(scene, view, finding.items[0]))
            return Picture(encoded(image, "JPEG", quality=85), opener(camera, moment))

        with working("Taking pictures"):
            views = [
                picture(scene.lens.moved(v.eye, v.target), v.moment) for v in result.worst_views
            ]
            scene.set_time(start := scene.tour.start)
            findings = [
                picture(camera_on(scene, each.items[0], result.eyes, result.size), start, each)
                for each in result.findings
            ]
            plan = floor_plan(renderer, result)
    with working("Writing the report"):
        return audit_page(command, result, failed, plan, views, findings)


def _shrunk(size: tuple[int, int], side: int) -> tuple[int, int]:
    width, height = (max(1, round(each * side / max(size))) for each in size)
    return width, height


def _mark(image: Image.Image, covered: np.ndarray) -> None:
    inside = Image.fromarray(covered.astype(np.uint8) * 255)
    around = np.asarray(inside.filter(ImageFilter.MaxFilter(5)))
    opacity = np.where(covered, _TINT * 255, around).astype(np.uint8)
    image.paste(_MARK, mask=Image.fromarray(opacity))
