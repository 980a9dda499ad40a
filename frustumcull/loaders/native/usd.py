"""USD, by Pixar's library: the stage at its first moment, as a final render would show it."""

from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdShade, Work

from frustumcull.arrays import F64
from frustumcull.errors import InputError
from frustumcull.limits import MAX_OBJECTS, check_limit
from frustumcull.loaders.native.budget import ChildBudget, cores
from frustumcull.loaders.native.usd_layers import open_stage
from frustumcull.loaders.native.usd_looks import (
    Inherited,
    for_instances,
    meshes_and_tints,
    primvars_of,
)
from frustumcull.loaders.native.usd_materials import UNBOUND, Shading, shading_of
from frustumcull.loaders.native.usd_meshes import Polygons
from frustumcull.loaders.native.usd_shapes import SHAPES
from frustumcull.loaders.records import FileRecord

# Prototypes are often kept under a class or an `over`, where USD's usual traversal finds nothing.
_CHILDREN = Usd.TraverseInstanceProxies(Usd.PrimIsActive)
_LEFT_OUT = {
    "Points": "points",
    "Camera": "cameras",
    "Skeleton": "skins",
    "BlendShape": "blend shapes",
    **dict.fromkeys(("Volume", "TetMesh"), "volumes"),
    **dict.fromkeys(
        ("BasisCurves", "NurbsCurves", "HermiteCurves", "NurbsPatch"), "curves and surfaces"
    ),
}
# What USD and this adapter hold for one prim, and for one copy of it, with room to spare.
_PRIM_BYTES, _COPY_BYTES = 8192, 1024
# Threads that wait for work spin, and on a large machine would use up the time allowed.
_THREADS = 4


class _Visit(NamedTuple):
    """A prim, and what it inherits. It is drawn once for each of the (K, 4, 4) `world` matrices.

    `origin` is what resetXformStack goes back to: the world, or the points of an instancer.
    `instancers` are the point instancers above it.
    """

    prim: Any
    parent: int
    world: F64
    origin: F64
    primvars: Inherited
    purpose: str = "default"
    instancers: tuple[Any, ...] = ()


def convert(budget: ChildBudget, path: Path, _: Path) -> FileRecord:
    Work.SetConcurrencyLimit(min(cores(), _THREADS))
    contents = FileRecord(linear=True)
    stage, _layers = open_stage(budget, contents, path)
    contents.up = "z" if _stage_metadata(stage, "upAxis") in ("Z", "z") else "y"
    contents.unit = _meters_per_unit(stage)
    check_limit(_prim_count(stage.GetPseudoRoot()), MAX_OBJECTS, "prims")
    _StageWalk(budget, contents, stage).run()
    return contents


def _stage_metadata(stage: Any, key: str) -> Any:
    """The value as it was written, or None. USD's getters refuse one of an unexpected type."""
    root = stage.GetRootLayer().pseudoRoot
    return root.GetInfo(key) if root.HasInfo(key) else None


def _meters_per_unit(stage: Any) -> float:
    given = _stage_metadata(stage, "metersPerUnit")
    if given is None:
        return float(UsdGeom.LinearUnits.centimeters)
    if not isinstance(given, int | float):
        raise InputError("its metersPerUnit is not a number")
    # In single precision 0.01 reads as 0.00999999978, so take the decimal that was meant.
    single = np.float32(given)
    return float(str(single) if float(single) == given else given)


def _prim_count(root: Any) -> int:
    """Instances multiply, so a few lines can describe billions of prims. Count them first."""

    @cache
    def count(top: Any) -> int:
        return sum(count(p.GetPrototype()) if p.IsInstance() else 1 for p in Usd.PrimRange(top))

    return count(root)


def _shared_path(prim: Any) -> Any:
    """The path that identifies a prim across all instances of its prototype."""
    return (prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim).GetPath()


class _StageWalk:
    def __init__(self, budget: ChildBudget, contents: FileRecord, stage: Any) -> None:
        self._budget, self._contents, self._stage = budget, contents, stage
        self._time = Usd.TimeCode.EarliestTime()
        if isinstance(start := _stage_metadata(stage, "startTimeCode"), int | float):
            self._time = Usd.TimeCode(start)
        self._meshes: dict[object, int] = {}
        self._shadings: dict[Any, Shading] = {None: UNBOUND}

    def run(self) -> None:
        world = np.eye(4)[None]
        waiting = self._children(_Visit(self._stage.GetPseudoRoot(), -1, world, world, {}))
        while waiting:
            self._budget.step(_PRIM_BYTES)
            waiting += self._enter(waiting.pop())

    def _children(self, visit: _Visit) -> list[_Visit]:
        children = visit.prim.GetFilteredChildren(_CHILDREN)
        primvars = visit.primvars
        if children and (own := primvars_of(visit.prim, self._time)):
            primvars = primvars | own
        return [
            visit._replace(prim=child, primvars=primvars)
            for child in reversed(children)
            if child.GetSpecifier() == Sdf.SpecifierDef
        ]

    def _enter(self, visit: _Visit) -> list[_Visit]:
        """Place the prim if it is a surface, and return the children to visit."""
        prim, contents = visit.prim, self._contents
        kind, name, world, purpose = prim.GetTypeName(), prim.GetName(), visit.world, visit.purpose
        if kind in ("Material", "GeomSubset"):
            return []
        if imageable := UsdGeom.Imageable(prim):
            visibility = imageable.GetVisibilityAttr()
            self._note_motion(visibility)
            if visibility.Get(self._time) == "invisible":
                contents.leave_out("invisible prims", name)
                return []
            if (own_purpose := imageable.GetPurposeAttr()).HasAuthoredValue():
                purpose = own_purpose.Get()
        self._budget.step(_COPY_BYTES * len(world))
        # Most prims within an instance have no transform of their own.
        if (xformable := UsdGeom.Xformable(prim)) and xformable.GetXformOpOrderAttr().Get():
            local = np.array(xformable.GetLocalTransformation(self._time)).T
            world = (visit.origin if xformable.GetResetXformStack() else world) @ local
            if xformable.TransformMightBeTimeVarying():
                contents.leave_out("animations")
        node = contents.add_node(name, visit.parent)
        visit = visit._replace(parent=node, world=world, purpose=purpose)

        if kind in _LEFT_OUT or "Light" in kind:
            contents.leave_out(_LEFT_OUT.get(kind, "lights"))
        elif kind == "PointInstancer":
            return self._instances(visit)
        elif kind == "Mesh" or kind in SHAPES:
            if purpose in ("guide", "proxy"):
                contents.leave_out("guide and proxy prims", name)
            else:
                self._place(visit)
        return self._children(visit)

    def _note_motion(self, *attributes: Any) -> None:
        if any(attribute and attribute.ValueMightBeTimeVarying() for attribute in attributes):
            self._contents.leave_out("animations")

    def _instances(self, visit: _Visit) -> list[_Visit]:
        instancer, path, time = UsdGeom.PointInstancer(visit.prim), visit.prim.GetPath(), self._time
        if path in visit.instancers:
            raise InputError(f"the point instancer {path} is one of its own prototypes")
        self._note_motion(*visit.prim.GetAuthoredAttributes())
        choices = np.array(instancer.GetProtoIndicesAttr().Get(time) or (), np.int64)
        if not len(choices):
            return []
        self._budget.step(_COPY_BYTES * min(len(choices), MAX_OBJECTS))
        rows = instancer.ComputeInstanceTransformsAtTime(
            time, time, instancer.ExcludeProtoXform, instancer.IgnoreMask
        )
        if len(rows) != len(choices):
            raise InputError(
                f"the arrays of the point instancer {path} do not match its prototypes"
            )
        points = np.array(rows).swapaxes(1, 2)
        primvars, shown = primvars_of(visit.prim, time, len(points)), np.arange(len(points))
        if mask := instancer.ComputeMaskAtTime(time):
            self._contents.leave_out("invisible instances", path.name)
            shown, choices = shown[mask], choices[mask]
        count = len(visit.world) * len(shown)
        check_limit(count, MAX_OBJECTS, "objects")
        self._budget.step(_COPY_BYTES * count)
        visits = []
        for number, target in enumerate(instancer.GetPrototypesRel().GetTargets()):
            prototype = self._stage.GetPrimAtPath(target)
            if not prototype:
                self._contents.leave_out("missing prototypes", target.name)
            elif prototype.IsActive() and number in choices:
                chosen = shown[choices == number]
                world = (visit.world[:, None] @ points[chosen]).reshape(-1, 4, 4)
                looks = for_instances(visit.primvars, primvars, len(visit.world), chosen)
                within = (*visit.instancers, path)
                visits.append(
                    _Visit(prototype, visit.parent, world, world, looks, visit.purpose, within)
                )
        return visits[::-1]

    def _place(self, visit: _Visit) -> None:
        prim = visit.prim
        subsets = [
            subset
            for subset in UsdGeom.Subset.GetGeomSubsets(UsdGeom.Imageable(prim), "face")
            if subset.GetFamilyNameAttr().Get() == "materialBind"
            or subset.GetPrim().HasRelationship("material:binding")
        ]
        materials = [self._material(part.GetPrim()) for part in (prim, *subsets)]
        mesh_of = partial(self._mesh, prim, subsets, materials)
        if visit.primvars:
            shadings = [self._shadings[material] for material in materials]
            meshes, tints = meshes_and_tints(prim, shadings, visit.primvars, mesh_of)
            self._contents.place_varied(visit.parent, meshes, visit.world, tints)
        else:
            self._contents.place(visit.parent, mesh_of(()), visit.world)

    def _mesh(self, prim: Any, subsets: list[Any], materials: list[Any], constants: Any) -> int:
        key = (_shared_path(prim), constants, *materials)
        if key not in self._meshes:
            self._note_motion(prim.GetAttribute("points"))
            shadings = [self._shadings[material] for material in materials]
            parts = Polygons(prim, self._time, dict(constants)).parts(shadings, subsets)
            self._meshes[key] = self._contents.add_mesh(prim.GetName(), parts)
            self._budget.step(256 * sum(len(part.triangles) for part in parts))
        return self._meshes[key]

    def _material(self, prim: Any) -> Any:
        """The key in `_shadings` of the material that is bound to `prim`."""
        material, _ = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("preview")
        key = _shared_path(material.GetPrim()) if material else None
        if key not in self._shadings:
            self._shadings[key] = shading_of(self._contents, material, self._time)
        return key
