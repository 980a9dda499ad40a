"""From a 3MF build to a Scene. An object is each placed mesh, however deep among components."""

import zipfile
from collections import defaultdict
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import numpy as np

from frustumcull.arrays import F64, I64, U8
from frustumcull.errors import InputError
from frustumcull.limits import MAX_OBJECTS, check_limit
from frustumcull.loaders import surfaces
from frustumcull.loaders.source import Source
from frustumcull.loaders.threemf.model import NO_PROPERTY, Group, Key, Model, Object, Placement
from frustumcull.loaders.threemf.package import Package, part_name, unzipping
from frustumcull.scene.compose import Names
from frustumcull.scene.material import Texture, Wrap
from frustumcull.scene.mesh import Mesh, Part
from frustumcull.scene.scene import Scene

_WRAPS: dict[str, Wrap] = {"mirror": "mirror", "clamp": "clamp", "none": "clamp"}
# The build, as an object whose components are its items.
_BUILD: Key = ("", 0)


def read(source: Source) -> Scene:
    with source.path.open("rb") as file:
        with unzipping():
            archive = zipfile.ZipFile(file)
        return _Reader(source, Package(archive)).scene()


class _Reader:
    def __init__(self, source: Source, package: Package) -> None:
        self._source, self._package = source, package
        self._models: dict[str, Model] = {}
        self._images: dict[str, U8 | None] = {}

    def scene(self) -> Scene:
        objects = self._reachable(self._model(self._package.root()).items)
        uses = {key: [c.key for c in found.components] for key, found in objects.items()}
        try:
            leaves_first = list(TopologicalSorter(uses).static_order())
        except CycleError as error:
            raise InputError(f"object {error.args[1][0][1]} is part of a cycle") from error
        # Components multiply, so a few lines can describe billions of objects. Count them first.
        counts: dict[Key, int] = {}
        for key in leaves_first:
            counts[key] = bool(objects[key].vertices) + sum(counts[used] for used in uses[key])
            check_limit(counts[key], MAX_OBJECTS, "objects")

        meshes: list[Mesh] = []
        ids, matrices = np.empty(counts[_BUILD], np.int32), np.empty((counts[_BUILD], 4, 4))
        # For each object, the number and the matrix of every place where it has been put.
        arrivals: dict[Key, list[tuple[I64, F64]]] = defaultdict(list)
        arrivals[_BUILD].append((np.zeros(1, np.int64), np.eye(4)[None]))
        for key in filter(counts.get, reversed(leaves_first)):
            found = objects[key]
            numbers, placed = map(np.concatenate, zip(*arrivals.pop(key), strict=True))
            if found.vertices:
                ids[numbers], matrices[numbers] = len(meshes), placed
                meshes.append(self._mesh(key, found))
                numbers = numbers + 1
            for component in found.components:
                if counts[component.key]:
                    arrivals[component.key].append((numbers, placed @ component.matrix))
                    numbers = numbers + counts[component.key]
                    # Slicers name the assembly, and leave its meshes unnamed.
                    objects[component.key].name = objects[component.key].name or found.name
        copies = np.bincount(ids, minlength=len(meshes))
        names = Names(len(ids), lambda i: meshes[ids[i]].name if copies[ids[i]] == 1 else "")
        return Scene(meshes, ids, matrices, vectors="column", names=names)

    def _model(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = Model(self._package, name)
            if self._models[name].has_beams:
                self._source.leave_out("beam lattices")
        return self._models[name]

    def _reachable(self, items: list[Placement]) -> dict[Key, Object]:
        objects = {_BUILD: Object("", components=items)}
        waiting = list(items)
        while waiting:
            part, number = key = waiting.pop().key
            if key not in objects:
                if number not in self._model(part).objects:
                    raise InputError(f"object {number} is placed, but {part!r} does not define it")
                objects[key] = self._model(part).objects[number]
                waiting += objects[key].components
        return objects

    def _mesh(self, key: Key, found: Object) -> Mesh:
        model = self._model(key[0])
        positions = surfaces.finite_positions(np.frombuffer(found.vertices).reshape(-1, 3))
        corners = surfaces.vertex_numbers(np.frombuffer(found.corners, np.int64), len(positions))
        properties = np.frombuffer(found.properties, np.int64).reshape(-1, 4)
        order = np.argsort(properties[:, 0], kind="stable")
        numbers, starts = np.unique(properties[order, 0], return_index=True)
        parts = []
        for number, rows in zip(numbers.tolist(), np.split(order, starts[1:]), strict=False):
            if number != NO_PROPERTY and number not in model.groups:
                self._source.leave_out("composite or undefined materials")
            triangles, entries = corners.reshape(-1, 3)[rows], properties[rows, 1:]
            group = model.groups.get(number, Group())
            parts.append(self._part(model, group, positions, triangles, entries))
        return Mesh(parts, name=found.name)

    def _part(
        self, model: Model, group: Group, positions: F64, triangles: I64, entries: I64
    ) -> Part:
        texture = None if group.texture is None else self._texture(model, group.texture)
        size = len(group.uvs) if texture else len(group.colors) // 4
        if size and not 0 <= entries.min() <= entries.max() < size:
            raise InputError(f"a property index is out of range for a group of {size:,}")
        pairs = np.stack([triangles.ravel(), entries.ravel() * bool(size)], axis=1)
        kept, places = surfaces.distinct_rows(pairs)
        vertex, entry = pairs[kept].T
        material = surfaces.plain_material(colored=bool(size), texture=texture if size else None)
        uvs = colors = None
        if size and texture:
            uvs = surfaces.top_down(np.array(group.uvs)[entry])
        elif size:
            stored = np.frombuffer(group.colors, np.uint8).reshape(-1, 4)[entry]
            colors = surfaces.linear_colors(stored[:, :3], 255)
            # Some exporters write an alpha of 0 for a solid colour.
            colors[:, 3] = np.where(stored[:, 3], stored[:, 3] / 255, 1)
            material = replace(material, alpha="blend" if colors[:, 3].min() < 1 else "opaque")
        return surfaces.make_part(
            positions[vertex], places.reshape(-1, 3), material, uvs=uvs, colors=colors
        )

    def _texture(self, model: Model, number: int) -> Texture | None:
        from frustumcull.loaders import images

        given = model.textures.get(number, {})
        name = part_name(given.get("path", f"texture {number}"))
        if name not in self._package:
            self._source.leave_out("missing textures", name)
            return None
        if name not in self._images:
            data = b"".join(self._package.chunks(name))
            self._images[name] = images.image_from_bytes(self._source, data, name)
        if (pixels := self._images[name]) is None:
            return None
        u, v = (_WRAPS.get(given.get(f"tilestyle{axis}", ""), "repeat") for axis in "uv")
        return images.texture(self._source, pixels, (u, v), given.get("filter") != "nearest")
