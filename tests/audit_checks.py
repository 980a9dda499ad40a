"""Applying an audit's findings, and measuring views that the audit did not choose."""

import numpy as np

import frustumcull as fc
from frustumcull.measure.audit.engine import Engine, depth_size


def random_cameras(scene, count, seed, steepest=90):
    """At standing places, facing any way that is within `steepest` degrees of level."""
    rng, limit = np.random.default_rng(seed), np.sin(np.radians(steepest))
    eyes = rng.choice(scene.standing_places.eyes, count)
    y, heading = rng.uniform(-limit, limit, count), rng.uniform(0, 2 * np.pi, count)
    level = np.sqrt(1 - y * y)
    steps = np.column_stack([level * np.cos(heading), y, level * np.sin(heading)])
    return [scene.lens.moved(eye, eye + step) for eye, step in zip(eyes, steps, strict=True)]


def costs_of(scene, cameras, size=(1280, 720)):
    """(K, 2): the triangles and the draw calls of each camera's view."""
    engine = Engine(scene)
    each = np.array([(mesh.triangle_count, len(mesh.parts)) for mesh in scene.meshes])
    drawn = (engine.cull(scene.view(camera, depth_size(size))).drawn for camera in cameras)
    return np.array([each[scene.mesh_ids[objects]].sum(axis=0) for objects in drawn])


def edits(result):
    """The findings that say to delete or to split, with combined ones taken apart."""
    cases = (case for finding in result.findings for case in finding.cases or [finding])
    return [case for case in cases if case.deleted or (case.split and case.split.how != "strays")]


def applied(scene, findings):
    """A new scene with those findings' advice taken."""
    deleted = {item for finding in findings for item in finding.deleted}
    splits = {finding.split.mesh: finding.split.labels for finding in findings if finding.split}
    pieces, rows = {}, []
    for index in np.flatnonzero(scene.shown).tolist():
        number = int(scene.mesh_ids[index])
        gone = frozenset(part for owner, part in deleted if owner == index)
        if None not in gone:
            if (number, gone) not in pieces:
                pieces[number, gone] = _pieces(scene.meshes[number], splits.get(number), gone)
            rows += [(mesh, index) for mesh in pieces[number, gone]]
    meshes = {mesh: number for number, mesh in enumerate(dict(rows))}
    owners = [index for _, index in rows]
    edited = fc.Scene(
        list(meshes), [meshes[m] for m, _ in rows], scene.matrices[owners], vectors="column"
    )
    edited.lens, edited.sky, edited.tour = scene.lens, scene.sky, scene.tour
    return edited


def _pieces(mesh, labels, gone):
    if labels is None and not gone:
        return [mesh]
    labels = np.zeros(mesh.triangle_count, int) if labels is None else labels
    by_part = np.split(labels, np.cumsum([len(part.triangles) for part in mesh.parts])[:-1])
    kept = [pair for n, pair in enumerate(zip(mesh.parts, by_part, strict=True)) if n not in gone]

    def some(part, chosen):
        named = {name: getattr(part, name) for name in ("normals", "uvs", "colors", "material")}
        return fc.Part(part.positions, part.triangles[chosen], **named)

    return [
        fc.Mesh(some(part, own == label) for part, own in kept if (own == label).any())
        for label in np.unique(labels)
    ]
