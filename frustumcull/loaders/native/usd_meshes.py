"""A USD mesh or implicit shape as parts, one for each of its materials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import UsdGeom

from frustumcull.arrays import I64
from frustumcull.errors import InputError
from frustumcull.loaders.native.usd_materials import Shading
from frustumcull.loaders.native.usd_shapes import implicit_shape
from frustumcull.loaders.polygons import triangle_faces, triangulate
from frustumcull.loaders.records import PartRecord

# The names that exporters give to uvs, for a material that asks for one which is not there.
_UV_NAMES = ("st", "st0", "st_0", "UVMap", "uv")


class Polygons:
    """One prim's triangles at `time`, anticlockwise whatever its `orientation`.

    `constants` has the values of primvars that the prim inherits as an instance.
    """

    def __init__(self, prim: Any, time: Any, constants: dict[str, Any]) -> None:
        self._constants = constants
        self._primvars, self._time = UsdGeom.PrimvarsAPI(prim), time
        self._normals: tuple[Any, str] = (None, "vertex")
        holes: Any = ()
        if mesh := UsdGeom.Mesh(prim):
            self._points = np.array(mesh.GetPointsAttr().Get(time) or ()).reshape(-1, 3)
            self._corners = np.array(mesh.GetFaceVertexIndicesAttr().Get(time) or (), np.int64)
            sizes = np.array(mesh.GetFaceVertexCountsAttr().Get(time) or (), np.int64)
            self._normals = mesh.GetNormalsAttr().Get(time), mesh.GetNormalsInterpolation()
            holes = mesh.GetHoleIndicesAttr().Get(time) or ()
        else:
            self._points, polygons, normals = implicit_shape(prim, time)
            self._corners, sizes = polygons.ravel(), np.full(len(polygons), polygons.shape[1])
            self._normals = normals, "vertex"
        corners, where = self._corners, f"in {prim.GetPath()}"
        if sizes.sum() != len(corners) or sizes.min(initial=0) < 0:
            raise InputError(f"{where}, the faces' counts do not match their indices")
        if ((corners < 0) | (corners >= len(self._points))).any():
            raise InputError(f"{where}, an index is out of range for {len(self._points):,} points")
        if not np.isfinite(self._points).all(axis=1)[corners].all():
            raise InputError(f"{where}, a position is NaN or infinite")
        self._faces = triangle_faces(sizes)
        self._places = triangulate(self._points.astype(np.float64), corners, sizes)
        if mesh and mesh.GetOrientationAttr().Get(time) == "leftHanded":
            self._places = self._places[:, ::-1]
        self._owners = np.zeros(len(sizes), np.int64)
        self._holes = self._valid(holes)

    def parts(self, shadings: list[Shading], subsets: list[Any]) -> list[PartRecord]:
        """The first shading is the prim's own, and the others are those of its `GeomSubset`s."""
        for number, subset in enumerate(subsets, 1):
            self._owners[self._valid(subset.GetIndicesAttr().Get(self._time) or ())] = number
        self._owners[self._holes] = -1
        owners = self._owners[self._faces]
        return [
            self._part(np.flatnonzero(owners == number), shading)
            for number, shading in enumerate(shadings)
            if number in owners
        ]

    def _valid(self, faces: Any) -> I64:
        numbers = np.array(faces, np.int64)
        return numbers[(numbers >= 0) & (numbers < len(self._owners))]

    def _primvar(self, *names: str) -> tuple[Any, str] | None:
        for name in filter(None, names):
            if name in self._constants:
                return [self._constants[name]], "constant"
            primvar = self._primvars.FindPrimvarWithInheritance(name)
            if primvar and (values := primvar.ComputeFlattened(self._time)) is not None:
                return values, primvar.GetInterpolation()
        return None

    def _part(self, rows: I64, shading: Shading) -> PartRecord:
        places = self._places[rows].ravel()
        vertices = self._corners[places]
        lookups = {"faceVarying": places, "uniform": self._faces[rows].repeat(3)}
        lookups |= {"constant": np.zeros_like(places), "vertex": vertices, "varying": vertices}

        def by_corner(found: tuple[Any, str] | None, width: int) -> NDArray[Any] | None:
            """A value for each corner, or None if there are too few."""
            if found is None or found[0] is None or found[1] not in lookups:
                return None
            values, lookup = np.array(found[0], np.float32), lookups[found[1]]
            # Colours may come with an alpha, and uvs with a third coordinate.
            values = values[:, :width] if values.ndim == 2 and values.shape[1] > width else values
            if values.size % width or values.size // width <= lookup.max():
                return None
            return values.reshape(-1, width)[lookup]

        material = shading.material
        normals = by_corner(self._primvar("normals") or self._normals, 3)
        uvs = by_corner(self._primvar(shading.uvs, *_UV_NAMES), 2) if shading.uvs else None
        if uvs is not None and shading.uv_matrix is not None:
            uvs = uvs @ shading.uv_matrix[:, :2].T + shading.uv_matrix[:, 2]
        colors = by_corner(self._primvar(shading.colors), 3)
        if colors is not None and (colors == colors[0]).all():
            material, colors = material._replace(color=tuple(colors[0].tolist())), None
        if (opacities := by_corner(self._primvar(shading.opacities), 1)) is not None:
            if (opacities == opacities[0]).all():
                material = material._replace(opacity=float(opacities[0, 0]), glass=False)
            else:
                material = material._replace(opacity=1.0, glass=False)
                colors = np.hstack(
                    [opacities * 0 + material.color if colors is None else colors, opacities]
                )
        if normals is None and uvs is None and colors is None:
            return PartRecord(material, self._points, self._corners[self._places]).only(
                rows, material
            )
        triangles = np.arange(len(places), dtype=np.int32).reshape(-1, 3)
        return PartRecord(material, self._points[vertices], triangles, normals, uvs, colors)
