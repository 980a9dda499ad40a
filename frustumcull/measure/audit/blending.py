"""Finding materials that blend with no need: those that are solid, and those that are cut-outs."""

from typing import NamedTuple

import numpy as np

from frustumcull.arrays import F64, Mask
from frustumcull.scene.cull_data import CullData
from frustumcull.scene.material import Alpha, Material, Texture
from frustumcull.scene.mesh import Part

# A texel is a hole below the first alpha, and solid above the second.
_HOLE, _SOLID = 0.06, 0.94
# A cut-out has holes over at least this fraction of its surface. At most the second fraction of the
# rest is soft edges, and at most the third is translucent far from any edge, as a window is.
_FEWEST_HOLES, _MOST_SOFT, _MOST_TRANSLUCENT = 0.01, 0.3, 0.01
# A soft edge is at most this many texels wide, or this fraction of a large image.
_EDGE_TEXELS, _EDGE_SHARE = 2, 1 / 128
_SAMPLES = 4096


class Blending(NamedTuple):
    """For each submesh, whether it is `marked` as blending, and whether it `needs` to blend.
    `needless` has the marked materials that need not, each with the alpha mode that would do."""

    marked: Mask
    needs: Mask
    needless: dict[Material, Alpha]


def find_blending(data: CullData) -> Blending:
    ends = np.cumsum([len(part.triangles) for part in data.parts])
    submeshes = np.searchsorted(data.submesh_sizes.cumsum(), ends).tolist()
    marked, needs = np.zeros((2, len(data.blended)), np.bool_)
    pairs = [
        (p, n) for p, n in zip(data.parts, submeshes, strict=True) if p.material.alpha == "blend"
    ]
    # A material is changed as a whole, so its most transparent part decides for all that use it.
    modes: dict[Material, Alpha] = {}
    for part, submesh in pairs:
        if data.blended[submesh] and modes.get(part.material) != "blend":
            modes[part.material] = "mask" if _is_cut_out(part) else "blend"
        modes.setdefault(part.material, "opaque")
    for part, submesh in pairs:
        marked[submesh] = True
        needs[submesh] |= modes[part.material] == "blend"
    return Blending(marked, needs, {key: mode for key, mode in modes.items() if mode != "blend"})


def _is_cut_out(part: Part) -> bool:
    """Whether the part's own area of the texture is holes and solid, with only soft edges."""
    texture, opacity = part.material.texture, part.material.color[3]
    opacity *= 1.0 if part.colors is None else float(part.colors[:, 3].min())
    if texture is None or part.uvs is None or opacity < _SOLID:
        return False
    rng, (a, b, c) = np.random.default_rng(0), part.positions[part.triangles.T]
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) + 1e-300
    corners = part.uvs[rng.choice(part.triangles, _SAMPLES, p=areas / areas.sum())]
    uvs = np.einsum("nc,ncu->nu", rng.dirichlet(np.ones(3), _SAMPLES), corners)
    edge = np.maximum(_EDGE_TEXELS / np.array(texture.pixels.shape[1::-1]), _EDGE_SHARE)
    offsets = edge * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    alphas = np.array([_alpha_at(texture, uvs + offset) for offset in offsets])
    soft, holes = (alphas >= _HOLE) & (alphas <= _SOLID), float(np.mean(alphas[0] < _HOLE))
    return bool(
        _FEWEST_HOLES <= holes < 1
        and soft[0].mean() <= _MOST_SOFT * (1 - holes)
        and soft.all(axis=0).mean() <= _MOST_TRANSLUCENT * (1 - holes)
    )


def _alpha_at(texture: Texture, uvs: F64) -> F64:
    texels = []
    for values, wrap, size in zip(uvs.T, texture.wrap, texture.pixels.shape[1::-1], strict=True):
        wrapped = {"repeat": values % 1, "mirror": 1 - np.abs(values % 2 - 1), "clamp": values}
        texels.append((wrapped[wrap] * size).clip(0, size - 1).astype(np.int64))
    return np.asarray(texture.pixels[texels[1], texels[0], 3] / 255)
