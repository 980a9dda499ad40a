"""The structs and constants that Python and GLSL share, each defined once, here.

Shaders get them from `#include "layout"`. Block members are scalars, or four wide and aligned, so
NumPy's packing is also std140's and std430's.
"""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from functools import cache
from itertools import chain
from struct import Struct
from typing import Any

import numpy as np

from frustumcull.culling import objects
from frustumcull.culling.occlusion import pyramid
from frustumcull.visibility.shadows.slices import MAX_CASCADES, OVERLAP

VERTEX = np.dtype(
    [
        ("position", "f4", 3),
        ("owner", "u4"),  # the object, for meshes that are drawn without instancing
        ("normal", "i2", 4),  # w is the number of the draw state, if that blends
        ("uv", "f4", 2),
        ("color", "u2", 4),  # linear, with the material's colour multiplied in
    ]
)
# The same for moderngl, which hands whole numbers to a float attribute unscaled.
VERTEX_FORMAT = "3f4 1u4 4i2 2f4 4u2"

VIEW = np.dtype(
    [
        ("to_clip", "f4", (4, 4)),  # by rows, from a point relative to the eye; near is z = +w
        ("eye_high", "f4", 4),  # the eye is the sum of two float32s
        ("eye_low", "f4", 4),
        ("far_plane", "f4", 4),
        ("forward", "f4", 4),
        ("middle", "f4", 4),  # the ray through the middle of the picture, one unit deep
        ("across", "f4", 4),  # from there to the ray at its right edge
        ("upward", "f4", 4),
        ("zenith", "f4", 4),
        ("horizon", "f4", 4),
        ("nadir", "f4", 4),
        ("sun_direction", "f4", 4),
        ("sunlight", "f4", 4),
        ("light_from_above", "f4", 4),
        ("light_from_below", "f4", 4),
        ("fog_density", "f4"),  # 1 over the fog's distance, or 0
        ("orthographic", "f4"),  # 1 or 0
        ("position_scale", "f4"),  # see `from_eye` in surface.glsl
        ("eye_light_falloff", "f4"),  # 1 over its reach, in the units of `from_eye`
    ]
)

# Lengths are in light space: see `shadow_pass`.
SHADOWS = np.dtype(
    [
        ("to_ray", "f4", (4, 4)),  # by rows, from a fragment's coordinates
        ("ahead", "f4", 4),  # a plane: the distance along the axis of the cascades' camera
        ("above_floor", "f4", 4),  # another
        ("ends", "f4", MAX_CASCADES),  # where each next cascade takes over, and all end
        ("maps", "f4", (MAX_CASCADES, 4)),  # the origin's place from the map's middle; its scale
        ("depth_scale", "f4"),
        ("depth_offset", "f4"),
        ("inverse_reach", "f4"),  # 1 over the distance at which shadows have faded out, or 0
        ("half_side", "f4"),  # of one map, in texels
    ]
)

CULL_PARAMETERS = np.dtype(
    [
        ("planes", "f4", (6, 4)),  # relative to the eye
        ("window", "f4", (4, 4)),
        ("lengths", "f4", 4),
        ("picture", "i4", 4),  # width and height
        ("mips", "i4", (16, 4)),  # offset, width and height
        ("frame", "u4"),
        ("occludee_count", "u4"),
        ("command_count", "u4"),  # of each winding
        ("unused", "u4"),
    ]
)

# A cluster, or a branch of them: see `gpu.tables`. A cluster has only a box, a node and a command.
CLUSTER = np.dtype(
    [
        ("center", "f4", 4),
        ("reach", "f4", 4),
        ("mesh_center", "f4", 4),  # w is 1 if the GPU counts this mesh's objects
        ("mesh_reach", "f4", 4),
        ("first", "u4"),  # of a branch's clusters
        ("count", "u4"),
        ("node", "u4"),
        ("command", "u4"),
    ]
)
OCCLUDEE = np.dtype(
    [
        ("object", "u4"),
        ("branch", "u4"),  # its row << FLAG_BITS | flags
        ("drawn", "u4"),  # a bit for each of the branch's clusters
    ]
)
COMMAND = np.dtype(
    [("count", "u4"), ("instances", "u4"), ("first", "u4"), ("base_vertex", "u4"), ("base", "u4")]
)
TALLY = np.dtype(
    [
        ("groups_x", "u4"),  # the first three are an indirect dispatch
        ("groups_y", "u4"),
        ("groups_z", "u4"),
        ("survivors", "u4"),
        ("objects_in_view", "u4"),
        ("objects_drawn", "u4"),
        ("objects_partial", "u4"),
        ("triangles_low", "u4"),
        ("triangles_high", "u4"),
    ]
)

# The attribute location of `owner`, which instanced draws point at a list of ids.
OWNER = 1
# Uniform block bindings and texture units.
VIEW_BINDING, CULL_BINDING, SHADOW_BINDING = range(3)
IMAGE_UNIT, INSTANCE_UNIT, EMISSION_UNIT, SHADOW_UNIT = range(UNIT_COUNT := 4)
POSE_UNIT = 4  # Only a scene with skins or morph targets uses it.
DEPTH_UNIT = MATERIAL_UNIT = EMISSION_UNIT  # No shader reads two of these.
# The most reads of an anisotropic filter.
ANISOTROPY = 8
# Fog thickens over this last share of its distance.
FOG_DEPTH = 0.45

# Added to a triangle's number, so that its bits are an ordinary float's. A triangle of a draw's own
# index list has `LISTED_TRIANGLE` added too.
TRIANGLE_BIAS, LISTED_TRIANGLE = 1 << 23, 1 << 29

# The format of colour textures, which OpenGL decodes and encodes.
SRGB8_ALPHA8 = 0x8C43

# An object's instance record is four RGBA32F texels: three rows of its matrix, then the low halves
# of its translation and its tint.
INSTANCE_TEXELS = 4
INSTANCES_PER_ROW = 1024
# The texels in a row of the texture of poses. A power of two makes finding one a shift and a mask.
POSE_ROW = 4096

# A texel of the first mip of `gpu` mode's pyramid covers 2**shift pixels each way.
COMPUTE_SHIFT = 1
GROUP_SIZE = 64
TILE_SIZE = 16
MAX_GROUPS = 65535

# What the culling shader notes about an occludee or an object, in the low bits of a word.
IS_IN_VIEW, IS_DRAWN, IS_PARTIAL, IS_SEEN = 1, 2, 4, 8
FLAG_BITS = 4
# The most clusters of one occludee: each has a bit in a word.
BRANCH_CLUSTERS = 32
# The hash table of the clusters that showed. Far fewer than this show in a picture.
SEEN_WORDS = 1 << 20


class Sampling(IntEnum):
    """The bits that say how an image of an atlas is sampled. A wrap has one for each axis."""

    REPEAT, MIRROR, NEAREST = 1, 4, 16


class Trait(IntEnum):
    """The bits by which a material opts out of a feature of the draw that it shares."""

    FLAT, UNLIT, ONE_SIDED, UNBAKED = 1, 2, 4, 8


class Storage(IntEnum):
    """Storage buffer bindings. OpenGL 4.3 promises no more than these eight."""

    OCCLUDEES, CLUSTERS, COMMANDS, IDS, SURVIVORS, TALLY, MARKS, PYRAMID = range(8)


# glMemoryBarrier's bits name how a shader's writes are read next: by another shader, or also as
# instance ids, as indirect commands, and by buffer copies and reads.
STORAGE_BARRIER = 0x2000
DRAW_BARRIER = STORAGE_BARRIER | 0x0001 | 0x0040 | 0x0200

_STRUCTS = {
    "View": VIEW,
    "Shadows": SHADOWS,
    "GpuCullParameters": CULL_PARAMETERS,
    "Cluster": CLUSTER,
    "Occludee": OCCLUDEE,
    "Command": COMMAND,
    "Counters": TALLY,
}
_CONSTANTS: dict[str, float | str] = {
    "AT_OWNER": OWNER,
    "INSTANCE_TEXELS": INSTANCE_TEXELS,
    "INSTANCES_PER_ROW": INSTANCES_PER_ROW,
    "POSE_ROW": POSE_ROW,
    "COMPUTE_SHIFT": COMPUTE_SHIFT,
    "GROUP_SIZE": GROUP_SIZE,
    "TILE_SIZE": TILE_SIZE,
    "IS_IN_VIEW": f"{IS_IN_VIEW}u",
    "IS_DRAWN": f"{IS_DRAWN}u",
    "IS_PARTIAL": f"{IS_PARTIAL}u",
    "IS_SEEN": f"{IS_SEEN}u",
    "FLAG_BITS": FLAG_BITS,
    "BRANCH_CLUSTERS": BRANCH_CLUSTERS,
    "SEEN_WORDS": SEEN_WORDS,
    **{f"AT_{binding.name}": int(binding) for binding in Storage},
    **{f"SAMPLING_{bit.name}": f"{bit.value}u" for bit in Sampling},
    **{f"TRAIT_{bit.name}": f"{bit.value}u" for bit in Trait},
    "ANISOTROPY": ANISOTROPY,
    "MAX_GROUPS": MAX_GROUPS,
    "OUTSIDE": objects.OUTSIDE,
    "PARTIAL": objects.PARTIAL,
    "INSIDE": objects.INSIDE,
    "ROUNDING": pyramid.ROUNDING,
    "DEPTH_MARGIN": pyramid.DEPTH_MARGIN,
    "PIXEL_MARGIN": pyramid.PIXEL_MARGIN,
    "TRIANGLE_BIAS": TRIANGLE_BIAS,
    "FOG_DEPTH": FOG_DEPTH,
    "CASCADE_OVERLAP": OVERLAP,
}


@cache
def _packer(block: np.dtype[Any]) -> Struct:
    members = [block[name] for name in block.names or ()]
    return Struct("".join(f"{member.itemsize // 4}{member.base.char}" for member in members))


def packed(block: np.dtype[Any], members: Mapping[str, Iterable[float]]) -> bytes:
    """One of the structs above, from each member's numbers in a flat list. That is several times
    as quick as filling in an array, which counts for blocks that every frame sends."""
    numbers = chain.from_iterable(map(members.__getitem__, block.names or ()))
    return _packer(block).pack(*numbers)


def _member(name: str, field: np.dtype[Any]) -> str:
    if not field.shape:
        return f"{ {'f': 'float', 'i': 'int', 'u': 'uint'}[field.kind] } {name};"
    vector = field.base.kind.replace("f", "") + "vec4"
    return f"{vector} {name}{''.join(f'[{n}]' for n in field.shape[:-1])};"


def declarations() -> str:
    """All of the above that shaders use, as GLSL."""
    lines = [f"#define {name} {value}" for name, value in _CONSTANTS.items()]
    for name, struct in _STRUCTS.items():
        members = " ".join(_member(member, struct[member]) for member in struct.names or ())
        lines.append(f"struct {name} {{ {members} }};")
    return "\n".join(lines)
