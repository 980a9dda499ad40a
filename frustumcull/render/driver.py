"""Every difference in how the library uses software and hardware drivers."""

import platform
from dataclasses import dataclass, replace

import moderngl

_SOFTWARE_NAMES = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")


@dataclass(frozen=True)
class DriverProfile:
    """The defaults are a hardware driver's."""

    # Whether the CPU does the drawing. The rest are choices that follow from it.
    software: bool = False
    antialias: bool = True
    # Trilinear and anisotropic. Reading two levels doubles the cost of a pixel on a CPU.
    fine_filtering: bool = True
    # A software rasteriser loads each uniform again for every four pixels.
    compile_light_in: bool = False
    # A texel of the depth that is read back covers 2**shift pixels each way, so that little crosses
    # the bus. A software rasteriser's depth is in memory already, and is cheaper to read whole.
    read_back_shift: int = 2
    # Reading the depth again costs about as much as drawing this many triangles.
    triangles_worth_a_read: int = 2_000_000
    # The receiver mask, which culls shadow casters by what the camera sees, costs about as much as
    # drawing this many of their triangles. `occlusion` and `gpu` skip it for fewer.
    casters_worth_a_mask: int = 2_000_000
    # A software rasteriser fills pixels while later triangles are still being set up, if it is
    # flushed after about this many. Much more often, and it runs out of queued work.
    flush_every: int | None = None
    # Where OpenGL 4.3 allows, one call draws all the ranges of a state. A software rasteriser sets
    # each of them up as a draw of its own, so there small ranges are copied together instead.
    multi_draw: bool = True
    # Mesa's software drivers need help to decide a sliver's facing one way. See mesh.vert.
    steady_facing: bool = False
    # llvmpipe gives a sliver whose area rounds to zero a depth of NaN. Arm stores that as the
    # farthest depth, which is harmless, and x86 as the nearest.
    discard_nan_depth: bool = False
    # softpipe filters a shadow map's depths and compares afterwards, so a caster behind a surface
    # would change that surface's shade. The shader then compares each texel and filters by itself.
    compare_each_texel: bool = False


HARDWARE = DriverProfile()
SOFTWARE = replace(
    HARDWARE,
    software=True,
    antialias=False,
    fine_filtering=False,
    compile_light_in=True,
    read_back_shift=0,
    triangles_worth_a_read=30_000,
    casters_worth_a_mask=0,
    flush_every=20_000,
    multi_draw=False,
    steady_facing=True,
    discard_nan_depth=platform.machine().lower() not in ("aarch64", "arm64"),
)


def driver_name(ctx: moderngl.Context) -> str:
    return str(ctx.info["GL_RENDERER"])


def driver_profile(ctx: moderngl.Context) -> DriverProfile:
    name = driver_name(ctx).lower()
    if "softpipe" in name:
        return replace(SOFTWARE, compare_each_texel=True)
    profile = SOFTWARE if any(software in name for software in _SOFTWARE_NAMES) else HARDWARE
    return profile if ctx.version_code >= 430 else replace(profile, multi_draw=False)
