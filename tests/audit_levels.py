"""Meshes and a small level in which to plant faults for the audit."""

import numpy as np
from props import arrange, cube, sheet

import frustumcull as fc

BOX = cube()
QUICK = {"frames": 9, "size": (320, 180), "only_tour": True}
EVERYWHERE = {"frames": 120, "size": (320, 180)}


def ball(cells, inward=False):
    """Of diameter 1, with 2·cells² triangles."""
    [part] = sheet(cells).parts
    turn, rise = 2 * np.pi * part.positions[:, 0], np.pi * part.positions[:, 1]
    points = np.stack([np.sin(turn) * np.cos(rise), np.sin(rise), np.cos(turn) * np.cos(rise)], 1)
    return fc.Mesh(fc.Part(points / 2, part.triangles[:, :: -1 if inward else 1]))


def merged(mesh, offsets, scale=1.0):
    [part] = mesh.parts
    return fc.Mesh(fc.Part(part.positions * scale + offset, part.triangles) for offset in offsets)


def with_stray(mesh, to):
    [part] = mesh.parts
    positions = part.positions.copy()
    positions[len(positions) // 2] = to
    return fc.Mesh(fc.Part(positions, part.triangles))


def lattice(alpha, translucent=0):
    """A box with a few holes, and with that many rows of its texture like glass."""
    pixels = np.full((64, 64, 4), 255, np.uint8)
    pixels[:3, :, 3], pixels[20 : 20 + translucent, :, 3] = 0, 100
    [part] = BOX.parts
    material = fc.Material(texture=fc.Texture(pixels), alpha=alpha, name="lattice")
    uvs = (part.positions[:, [2, 1]] + 0.5) * 0.999
    return fc.Mesh(fc.Part(part.positions, part.triangles, uvs=uvs, material=material))


def joined(*rows):
    """One mesh with a part for each (material's name, mesh, place, scale)."""
    return fc.Mesh(
        fc.Part(part.positions * scale + place, part.triangles, material=fc.Material(name=name))
        for name, mesh, place, scale in rows
        for part in mesh.parts
    )


def level(*extra, wall=BOX, scale=1.0):
    """Three rooms in a row along x under a dome, with doors at z = 3. The path stays in two."""
    vase = ball(12)
    glass = cube(color=(0.6, 0.8, 1, 0.3), alpha="blend")
    rows = [
        ("ground", BOX, (0, -0.5, 0), (200, 1, 200)),
        ("dome", ball(16, inward=True), (0, 0, 0), 400),
        ("roof", BOX, (15, 3.1, 0), (30, 0.2, 8)),
        *((f"side {z}", BOX, (15, 1.5, z), (30, 3, 0.4)) for z in (-4, 4)),
        *((f"end {x}", BOX, (x, 1.5, 0), (0.4, 3, 8)) for x in (0, 30)),
        ("partition", wall, (10, 1.5, -1), (0.4, 3, 6)),
        ("far partition", BOX, (20, 1.5, -0.6), (0.4, 3, 6.8)),
        ("pane", glass, (6, 1, -2), (0.05, 2, 2)),
        ("crate", BOX, (8, 0.5, 0.5), 1),
        *((f"vase {x}", vase, (x, 0.4, -2.5), 0.8) for x in (3, 8, 13, 17, 23, 27)),
        *extra,
    ]
    scene = arrange(*((n, m, np.multiply(p, scale), np.multiply(s, scale)) for n, m, p, s in rows))
    eyes = np.array([(1, 1.6, 0), (7, 1.6, 3), (12, 1.6, 3), (18, 1.6, 0), (18, 1.6, 0)])
    gazes = [(1, -0.1, -0.2), (1, 0, -0.5), (1, -0.2, -1), (-1, -0.2, -1), (-1, 0, 0.2)]
    scene.tour = fc.CameraPath(range(5), eyes * scale, (eyes + gazes) * scale)
    scene.lens = fc.Camera((0, 0, 0), (0, 0, 1), near=0.1 * scale, far=500 * scale)
    return scene


def faulty_level(scale=1.0):
    bust = ball(10)
    return level(
        ("jewel", ball(50), (5, 1, -1), 0.15),
        ("spiked", with_stray(ball(14), (17, -1, 0)), (2, 0.5, -1), 1),
        ("lamps", merged(ball(10), [(0, 0, 0), (26, 0, -5)], 0.4), (2, 2.5, 2), 1),
        ("bust", bust, (15, 1, -1), 1),
        ("baked bust", merged(bust, [(15, 1, -1)]), (0, 0, 0), 1),
        ("walled in", ball(20), (12, 1.5, -4), 0.3),
        ("boxed", ball(8), (8, 0.5, 0.5), 0.6),
        ("buried", ball(9), (12, -4, 0), 1),
        wall=cube(alpha="blend"),
        scale=scale,
    )
