"""Building a Scene from the records that the FBX, COLLADA, USD and IFC readers return."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from frustumcull.arrays import F64, runs
from frustumcull.errors import InputError
from frustumcull.loaders.compose import Names
from frustumcull.loaders.converted_parts import PartMaker
from frustumcull.loaders.records import (
    FileRecord,
    Georeference,
)
from frustumcull.loaders.source import Source
from frustumcull.scene.ancestry import Ancestry
from frustumcull.scene.mesh import Mesh
from frustumcull.scene.scene import Scene

_FAILURE = "reading it failed, or took far more time or memory than its size needs; is it damaged?"


def read(source: Source, adapter: str) -> Scene:
    with TemporaryDirectory(prefix="frustumcull-") as scratch:
        contents: FileRecord = source.cache.guard.call(
            adapter, source.path.absolute(), Path(scratch), failure=_FAILURE
        )
    return scene_of(source, contents)


def scene_of(source: Source, contents: FileRecord) -> Scene:
    if not 0 < contents.unit < math.inf:
        raise InputError(f"its unit of length is {contents.unit:g} metres")
    source.up, source.unit = contents.up, contents.unit
    source.cache.files |= dict.fromkeys(contents.files)
    source.cache.layers.update(path.resolve() for path in contents.files[1:])
    for kind, name in contents.left_out:
        source.leave_out(kind, name)
    maker = PartMaker(source, contents)
    meshes = [Mesh(map(maker.part, parts), name=name) for name, parts in contents.meshes]

    placed = contents.placements
    counts = np.array([len(matrices) for *_, matrices in placed], np.int64)
    nodes, ids = np.array([p[:2] for p in placed], np.int64).reshape(-1, 2).repeat(counts, axis=0).T
    matrices = np.concatenate([np.empty((0, 4, 4)), *(matrices for *_, matrices in placed)])
    if contents.georeference:
        matrices = _to_shared_site(source, contents.georeference) @ matrices
    colors = np.ones((len(ids), 3)) if contents.looks else None
    for start, variants, tints in contents.looks:
        ids[start : start + len(variants)] = variants
        if colors is not None and tints is not None:
            colors[start : start + len(variants)] = tints
    names, copies = contents.names, np.where(counts.repeat(counts) > 1, runs(0, counts), -1)

    def name_of(index: int) -> str:
        name = names[nodes[index]]
        return name if copies[index] < 0 else f"{name} {copies[index]}"

    scene = Scene(
        meshes, ids, matrices, vectors="column", names=Names(len(ids), name_of), colors=colors
    )
    scene.ancestry = Ancestry.of_nodes(
        np.array(contents.parents, np.int64), nodes, names.__getitem__
    )
    return scene


def _to_shared_site(source: Source, own: Georeference) -> F64:
    """The matrix from this file's coordinates to those of the load's first georeferenced file."""
    first = source.cache.georeference = source.cache.georeference or own
    if first.epsg and own.epsg and first.epsg != own.epsg:
        source.cache.notes.append(
            f"{source.path.name} keeps its own coordinates, since its map is EPSG:{own.epsg} "
            f"and that of the files before it is EPSG:{first.epsg}."
        )
        return np.eye(4)
    # Subtracting first keeps the result exact when the two conversions are equal.
    return np.asarray(np.eye(4) + np.linalg.solve(first.matrix, own.matrix - first.matrix))
