"""OpenGL contexts with no window, and what a context can do."""

import sys
from typing import Any, Protocol, TypeVar

import moderngl

from frustumcull.errors import CapabilityError

_SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")


def headless_context() -> moderngl.Context:
    """A new OpenGL 3.3+ context that needs no window and, on Linux, no display."""
    linux = sys.platform.startswith("linux")
    choices: list[dict[str, Any]] = [{"backend": "egl"}, {}] if linux else [{}]
    failures = []
    for settings in choices:
        try:
            return moderngl.create_context(require=330, standalone=True, **settings)
        except Exception as error:  # moderngl's backends raise a bare Exception
            failures.append(str(error).strip())
    advice = (
        "On Debian or Ubuntu: apt install libgl1 libegl1 libegl-mesa0 libgl1-mesa-dri"
        if linux
        else "Install or update the graphics driver."
    )
    raise CapabilityError(f"no usable OpenGL 3.3 ({failures[0]}). {advice}")


def driver_name(ctx: moderngl.Context) -> str:
    return str(ctx.info["GL_RENDERER"])


def is_software(ctx: moderngl.Context) -> bool:
    """Whether the CPU does the drawing, so that pixels are dear and reading them back is cheap."""
    return any(name in driver_name(ctx).lower() for name in _SOFTWARE)


def unbind(ctx: moderngl.Context) -> None:
    """Bind the window's framebuffer, or none if there is no window."""
    (ctx.screen or ctx.detect_framebuffer(0)).use()
    ctx.fbo = ctx.screen


class Releasable(Protocol):
    def release(self) -> None: ...


Resource = TypeVar("Resource", bound=Releasable)


class Owner:
    """A base for whatever holds OpenGL objects, which moderngl does not free by itself."""

    def __init__(self) -> None:
        self._owned: list[Releasable] = []

    def own(self, resource: Resource) -> Resource:
        self._owned.append(resource)
        return resource

    def disown(self, resource: Releasable) -> None:
        """Release one resource now."""
        self._owned.remove(resource)
        _free(resource)

    def release(self) -> None:
        while self._owned:
            _free(self._owned.pop())


def _free(resource: Releasable) -> None:
    # moderngl binds the current framebuffer again after many calls, even once it is gone.
    if isinstance(resource, moderngl.Framebuffer) and resource.ctx.fbo is resource:
        unbind(resource.ctx)
    resource.release()
