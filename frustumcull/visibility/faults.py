"""The sphere test broken on purpose, in classic ways. It runs only when asked for."""

import numpy as np

from frustumcull.arrays import F64, I32, U8
from frustumcull.camera.view import View
from frustumcull.culling.frustum import PLANE_NAMES, Verdict
from frustumcull.culling.objects import SPHERE, Verdicts
from frustumcull.errors import InputError
from frustumcull.scene.scene import Scene
from frustumcull.visibility.modes import Mode

# The mistakes in the test itself, which one sphere and one frustum can show.
PLANE_FAULTS = {
    "flip-left": "the left plane's normal points outward",
    "unnormalized": "the planes are not normalised",
    "center-only": "distances are compared with 0 in place of −r",
}
CAMERA_CASTERS = "camera-casters"
FAULTS = PLANE_FAULTS | {
    "bind-pose": "an object is tested where it was stored, not where it is",
    CAMERA_CASTERS: "shadow casters are culled by the camera's frustum",
}


class FaultyTest:
    """The textbook test with one mistake in it. `view_projection` acts on column vectors."""

    def __init__(self, view_projection: F64, fault: str) -> None:
        check_fault(fault)
        x, y, z, w = view_projection
        self.planes: F64 = np.array([w + z, w - z, w + x, w - x, w - y, w + y])
        if fault != "unnormalized":
            self.planes /= np.linalg.norm(self.planes[:, :3], axis=1, keepdims=True)
        if fault == "flip-left":
            self.planes[PLANE_NAMES.index("left")] *= -1
        self._uses_radius, self._stale = fault != "center-only", fault == "bind-pose"

    def spheres(self, scene: Scene, objects: I32) -> tuple[F64, F64]:
        """The centres and radii that it tests for those objects."""
        if self._stale:
            return scene.contents.table.stored_spheres(objects)
        return scene.centers[objects], scene.radii[objects]

    def test(self, scene: Scene, objects: I32) -> Verdicts:
        """Its verdicts on those objects."""
        by_plane = self._by_plane(*self.spheres(scene, objects))
        outcomes = by_plane.min(axis=0)
        deciding = (by_plane == outcomes) & (outcomes != Verdict.INSIDE)
        planes = np.packbits(deciding, axis=0, bitorder="little")[0]
        return Verdicts(objects, outcomes, np.full(len(objects), SPHERE, np.uint8), planes)

    def kept(self, scene: Scene) -> Verdicts:
        """Its verdicts on the shown objects that it does not call outside."""
        shown = np.flatnonzero(scene.shown).astype(np.int32)
        return self.test(scene, shown[self.classify(*self.spheres(scene, shown)) > 0])

    def _by_plane(self, centers: F64, radii: F64) -> U8:
        distances = self.planes[:, :3] @ centers.T + self.planes[:, 3:]
        # Touching still counts as visible, so that the fault is the only thing wrong.
        distances += 1e-12 * np.abs(self.planes[:, 3:])
        reach = radii * self._uses_radius
        return np.asarray((distances >= -reach).astype(np.uint8) + (distances >= reach))

    def classify(self, centers: F64, radii: F64) -> U8:
        return np.asarray(self._by_plane(centers, radii).min(axis=0))

    def culled_by(self, center: F64, radius: float) -> str | None:
        verdicts = self._by_plane(center[None], np.array([radius]))[:, 0]
        return PLANE_NAMES[verdicts.argmin()] if verdicts.min() == Verdict.OUTSIDE else None


def faulty_test(view: View, mode: Mode, fault: str | None) -> FaultyTest | None:
    """The test that takes the place of the mode's own, if the fault breaks that mode."""
    if fault is None or fault == CAMERA_CASTERS or mode.objects != "spheres":
        return None
    to_world = np.eye(4)
    to_world[:3, 3] = -view.eye
    return FaultyTest(view.relative_matrix @ to_world, fault)


def check_fault(fault: str) -> None:
    if fault not in FAULTS:
        raise InputError(f"there is no fault {fault!r}; choose from {', '.join(FAULTS)}")
