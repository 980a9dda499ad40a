"""Frustum culling from nothing. The C key turns it off and on."""

import moderngl
import moderngl_window as mglw
import numpy as np
from pyrr import matrix44


def make_mesh(sides, top_radius):
    """(N, 3) vertices, three to a triangle, of a prism or a cone that stands on y = 0."""
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    low = np.column_stack([np.cos(angles), np.zeros(sides + 1), np.sin(angles)])
    high, vertices = low * top_radius + (0, 2, 0), []
    for a, b, c, d in zip(low[:-1], low[1:], high[1:], high[:-1], strict=True):
        vertices += [a, c, b, a, d, c, d, (0, 2, 0), c]
    return np.array(vertices)


def make_model(x, z):
    scale = matrix44.create_from_scale(RANDOM.uniform(0.7, 1.7, 3))
    turn = matrix44.create_from_y_rotation(RANDOM.uniform(0, 2 * np.pi))
    return scale @ turn @ matrix44.create_from_translation((x, 0.0, z))


RANDOM, GRID = np.random.default_rng(1), np.linspace(-38, 38, 20)
MESHES = [make_mesh(4, 1.0), make_mesh(24, 1.0), make_mesh(24, 0.0)]
OBJECTS = [(RANDOM.integers(len(MESHES)), make_model(x, z)) for x in GRID for z in GRID]


def bounding_sphere(vertices):
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    return (low + high) / 2, np.linalg.norm(high - low) / 2


def place_sphere(center, radius, model):
    stretch = np.linalg.norm(model[:3, :3], ord=2)
    return center @ model[:3, :3] + model[3, :3], radius * stretch


MESH_SPHERES = [bounding_sphere(vertices) for vertices in MESHES]
SPHERES = [place_sphere(*MESH_SPHERES[mesh], model) for mesh, model in OBJECTS]
CENTERS = np.array([center for center, _ in SPHERES])
RADII = np.array([radius for _, radius in SPHERES])


def camera(eye, target, aspect, near, far):
    """The view-projection matrix, for row vectors."""
    view = matrix44.create_look_at(eye, target, (0.0, 1.0, 0.0))
    return view @ matrix44.create_perspective_projection(50.0, aspect, near, far)


def frustum_planes(view_projection):
    """(6, 4): near, far, left, right, top and bottom, each a unit inward normal and an offset."""
    x, y, z, w = view_projection.T
    planes = np.array([w + z, w - z, w + x, w - x, w - y, w + y])
    return planes / np.linalg.norm(planes[:, :3], axis=1, keepdims=True)


def in_frustum(planes, centers, radii):
    """(N,) bool: False for each sphere that is wholly outside one of the planes."""
    distances = centers @ planes[:, :3].T + planes[:, 3]
    return (distances >= -radii[:, None]).all(axis=1)


BLUE, YELLOW, BLACK = (0.24, 0.55, 1.0), (1.0, 0.87, 0.31), (0.0, 0.0, 0.0)
VERTEX_SHADER = """#version 330
    uniform mat4 model, view_projection;
    in vec3 position;
    out vec3 world;
    void main() {
        world = (model * vec4(position, 1)).xyz;
        gl_Position = view_projection * model * vec4(position, 1);
    }"""
FRAGMENT_SHADER = """#version 330
    uniform vec3 color;
    in vec3 world;
    out vec4 pixel;
    void main() {
        vec3 normal = cross(dFdx(world), dFdy(world));
        float sun = dot(normal, vec3(0.5, 0.8, 0.3)) / max(length(normal), 1e-20);
        pixel = vec4(color * (0.72 + 0.28 * sun), 1);
    }"""


class Culling(mglw.WindowConfig):
    window_size, aspect_ratio, clear_color = (1280, 480), None, (1.0, 1.0, 1.0, 1.0)
    culling = True

    def __init__(self, **options):
        super().__init__(**options)
        self.ctx.enable(moderngl.DEPTH_TEST)
        self.program = self.ctx.program(VERTEX_SHADER, FRAGMENT_SHADER)
        self.arrays = [self.upload(vertices, moderngl.TRIANGLES) for vertices in MESHES]

    def upload(self, vertices, mode):
        buffer = self.ctx.buffer(np.array(vertices, "f4"))
        return self.ctx.vertex_array(self.program, buffer, "position", mode=mode)

    def draw(self, array, model, color):
        self.program["model"].write(model.astype("f4"))
        self.program["color"] = color
        array.render()

    def on_key_event(self, key, action, modifiers):
        if key == self.wnd.keys.C and action == self.wnd.keys.ACTION_PRESS:
            self.culling = not self.culling

    def on_render(self, time, frame_time):
        width, height = self.wnd.buffer_size
        self.aspect = max(width // 2, 1) / max(height, 1)
        target = (np.sin(time / 4), 6.7, -np.cos(time / 4))
        self.view_projection = camera((0.0, 7.0, 0.0), target, self.aspect, near=2.0, far=30.0)

        self.kept = np.full(len(OBJECTS), True)
        if self.culling:
            self.kept = in_frustum(frustum_planes(self.view_projection), CENTERS, RADII)
        self.wnd.title = f"{self.kept.sum()} drawn, {(~self.kept).sum()} culled"

        self.ctx.viewport = (0, 0, width // 2, height)
        self.program["view_projection"].write(self.view_projection.astype("f4"))
        for index in np.flatnonzero(self.kept):
            mesh, model = OBJECTS[index]
            self.draw(self.arrays[mesh], model, BLUE)


class Observed(Culling):
    def __init__(self, **options):
        super().__init__(**options)
        ends = [(a, b, end) for a in (-1, 1) for b in (-1, 1) for end in (-1, 1)]
        cube = np.vstack([np.roll(ends, axis, axis=1) for axis in range(3)])
        self.cube_edges = self.upload(cube, moderngl.LINES)

    def on_render(self, time, frame_time):
        super().on_render(time, frame_time)
        width, height = self.wnd.buffer_size
        observer = camera((0.0, 100.0, 15.0), (0.0, 0.0, 0.0), self.aspect, near=1.0, far=300.0)
        self.ctx.viewport = (width // 2, 0, width // 2, height)
        self.program["view_projection"].write(observer.astype("f4"))
        for (mesh, model), kept in zip(OBJECTS, self.kept, strict=True):
            self.draw(self.arrays[mesh], model, BLUE if kept else YELLOW)
        self.draw(self.cube_edges, np.linalg.inv(self.view_projection), BLACK)


if __name__ == "__main__":
    mglw.run_window_config(Observed)
