"""Putting a fault into a renderer's `sphere` mode."""

from frustumcull.arrays import U8
from frustumcull.measure.faults import FaultyTest, SoundTest, SphereTest, check_fault
from frustumcull.render.frame import Frame
from frustumcull.render.modes.frustum import Sphere
from frustumcull.render.renderer import Renderer
from frustumcull.render.stage import Stage
from frustumcull.render.view import View


class _FaultySphere(Sphere):
    def __init__(self, stage: Stage, fault: str) -> None:
        check_fault(fault)
        super().__init__(stage)
        self._fault = fault

    def test(self, view: View) -> FaultyTest:
        return FaultyTest(view.camera.projection(view.aspect) @ view.camera.view(), self._fault)

    def classify(self, view: View) -> U8:
        return self.test(view).classify(self.stage.scene.centers, self.stage.scene.radii)


def set_fault(renderer: Renderer, fault: str | None) -> None:
    """Break `sphere` mode and select it, or with None, mend it. Its earlier frames go stale."""
    renderer.install("sphere", None if fault is None else _FaultySphere(renderer.stage, fault))
    if fault is not None:
        renderer.mode = "sphere"


def sphere_test(renderer: Renderer, frame: Frame) -> SphereTest:
    """The test that the frame's spheres really went through."""
    mode = renderer.mode_named(frame.mode)
    return mode.test(frame.view) if isinstance(mode, _FaultySphere) else SoundTest(frame.frustum)
