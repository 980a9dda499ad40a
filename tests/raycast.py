"""An obvious float64 ray caster. It shares no code with the renderer, and clips nothing."""

import numpy as np


def world_triangles(scene):
    """Yields each placed part's object, material and (T, 3, 3) corners."""
    for index, (matrix, mesh) in enumerate(zip(scene.matrices, scene.mesh_ids, strict=True)):
        for part in scene.meshes[mesh].parts:
            yield (
                index,
                part.material,
                (part.positions @ matrix[:, :3].T + matrix[:, 3])[part.triangles],
            )


def rays(camera, size):
    """(P, 3) starts, relative to the eye, and directions one unit deep. The top row is first."""
    forward = np.subtract(camera.target, camera.eye)
    forward /= np.linalg.norm(forward)
    right = np.cross(forward, camera.up)
    right /= np.linalg.norm(right)
    x, y = np.meshgrid(*((np.arange(n) + 0.5) * 2 / n - 1 for n in size))
    across = (x * size[0] / size[1]).reshape(-1, 1) * right - y.reshape(-1, 1) * np.cross(
        right, forward
    )
    if camera.ortho_height:
        return across * camera.ortho_height / 2, np.broadcast_to(forward, across.shape)
    return np.zeros_like(across), forward + across * np.tan(np.radians(camera.fov) / 2)


def hits(scene, camera, size):
    """Yields each triangle's object, material and (P,) depths, which are inf where it is missed."""
    starts, directions = rays(camera, size)
    for index, material, corners in world_triangles(scene):
        mirrored = np.linalg.det(scene.matrices[index, :, :3]) < 0
        for a, b, c in corners - camera.eye:
            side, offset = np.cross(directions, c - a), starts - a
            turn, up = side @ (b - a), np.cross(offset, b - a)
            with np.errstate(all="ignore"):
                u, v = (offset * side).sum(axis=1) / turn, (directions * up).sum(axis=1) / turn
                depth = up @ (c - a) / turn
                hit = (u >= 0) & (v >= 0) & (u + v <= 1) & (depth > 0)
            hit &= material.double_sided | ((turn > 0) != mirrored)
            yield index, material, np.where(hit, depth, np.inf)


def nearest(scene, camera, size):
    """(height, width) objects, with −1 for none, and their depths."""
    objects, depths = np.full(size[0] * size[1], -1), np.full(size[0] * size[1], np.inf)
    for index, _, depth in hits(scene, camera, size):
        objects[depth < depths], depths = index, np.minimum(depth, depths)
    return objects.reshape(size[::-1]), depths.reshape(size[::-1])


def unlit_picture(scene, camera, size, background):
    """(height, width, 3) sRGB up to 255, of the materials' colours over an sRGB `background`."""
    _, materials, depths = zip(*hits(scene, camera, size), strict=True)
    depths = np.array(depths)
    colors = np.array([m.color if m.alpha == "blend" else (*m.color[:3], 1) for m in materials])
    encoded = background.reshape(-1, 3) / 255
    linear = np.where(encoded < 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    for layer in np.argsort(-depths, axis=0, kind="stable"):
        alpha = colors[layer, 3] * np.isfinite(depths[layer, np.arange(len(layer))])
        linear += (colors[layer, :3] - linear) * alpha[:, None]
    encoded = np.where(linear < 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    return encoded.reshape(*size[::-1], 3) * 255


def first_faces(corners, starts, steps):
    """For each `start + t·step`, the least t ≥ 0 at which it meets one of the (T, 3, 3) triangles
    from either side, or inf; and whether that is from the front."""
    a, ab, ac = corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    normals, found = np.cross(ab, ac), []
    for start, along in zip(starts, steps, strict=True):
        # Several steps may share a start, and so the work that depends on it alone.
        offset, along = start - a, np.atleast_2d(along)
        turn = -along @ normals.T
        with np.errstate(all="ignore"):
            u, v = along @ np.cross(ac, offset).T / turn, along @ np.cross(offset, ab).T / turn
            t = (offset * normals).sum(axis=1) / turn
            t[~((u >= -1e-9) & (v >= -1e-9) & (u + v <= 1 + 1e-9) & (t >= 0))] = np.inf
        # Where solids touch, a front and a back are in one place, and the front is what shows.
        nearest = t.min(axis=1)
        fronts = ((turn > 0) & (t <= nearest[:, None] * (1 + 1e-5))).any(axis=1)
        found.append((nearest, fronts & np.isfinite(nearest)))
    distances, fronts = zip(*found, strict=True)
    return np.array(distances), np.array(fronts)
