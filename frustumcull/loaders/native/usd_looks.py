"""The colours and opacities that a prim inherits, which can differ for each of its instances."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import UsdGeom

from frustumcull.arrays import F64, I64
from frustumcull.loaders.native.usd_materials import Shading

# For each primvar's name, (K, n) values for K copies of a prim, or (1, n) if all have the same.
Inherited = dict[str, NDArray[Any]]

# Each opacity needs a mesh of its own, so those that vary by instance are rounded to such steps.
_OPACITY_STEPS = 32


def primvars_of(prim: Any, time: Any, instances: int = 0) -> Inherited:
    """The numeric primvars that `prim` hands down: constant ones, and those of its `instances`."""
    found = {}
    # Asking for names is several times as fast as asking for primvars, and most prims have none.
    for name in prim.GetAuthoredPropertyNames():
        if not (
            name.startswith("primvars:") and (primvar := UsdGeom.Primvar(prim.GetAttribute(name)))
        ):
            continue
        count = 1 if primvar.GetInterpolation() == "constant" else instances
        if count and (given := primvar.ComputeFlattened(time)) is not None:
            values = np.array(given)
            if not primvar.GetTypeName().isArray:
                values = values[None]
            if values.dtype.kind == "f" and (len(values) == 1 or len(values) >= count):
                found[primvar.GetPrimvarName()] = values.reshape(len(values), -1)[:count]
    return found


def for_instances(outer: Inherited, own: Inherited, copies: int, chosen: I64) -> Inherited:
    """The values for the `chosen` instances within each of an instancer's `copies`."""
    repeated = {k: v if len(v) == 1 else v.repeat(len(chosen), axis=0) for k, v in outer.items()}
    tiled = {k: v if len(v) == 1 else np.tile(v[chosen], (copies, 1)) for k, v in own.items()}
    return repeated | tiled


def meshes_and_tints(
    prim: Any, shadings: list[Shading], inherited: Inherited, mesh_of: Callable[[Any], int]
) -> tuple[I64, F64 | None]:
    """The mesh of each copy of `prim`, and its tint if any. One row may stand for all copies.

    `mesh_of` takes pairs of a primvar's name and its value. A colour becomes a tint on one white
    mesh if every part reads it. Any other difference needs a mesh for each distinct value.
    """
    primvars = UsdGeom.PrimvarsAPI(prim)
    values = {
        name: inherited[name]
        for shading in shadings
        for name in (shading.colors, shading.opacities)
        if name in inherited and not primvars.GetPrimvar(name).HasAuthoredValue()
    }
    tints, color = None, shadings[0].colors
    if color in values and all(s.colors == color != s.opacities for s in shadings):
        tints = np.nan_to_num(values[color][:, np.arange(3) % values[color].shape[1]]).clip(0, 1)
        values[color] = np.ones((1, 3))
    for name in {shading.opacities for shading in shadings} & values.keys():
        if len(values[name]) > 1:
            values[name] = np.round(values[name] * _OPACITY_STEPS) / _OPACITY_STEPS

    firsts = choices = np.zeros(1, np.int64)
    if varying := [rows for rows in values.values() if len(rows) > 1]:
        _, firsts, choices = np.unique(np.hstack(varying), True, True, axis=0)
    meshes = [
        mesh_of(tuple((k, tuple(v[first % len(v)].tolist())) for k, v in values.items()))
        for first in firsts
    ]
    return np.array(meshes)[choices.ravel()], tints
