"""One sentence about each control, by its label."""

from slimgui import imgui

import frustumcull as fc

from ...ui.gui import plain

_WIDTH = 280

TOOLTIPS = {
    "no culling": "Draw every object, to see what culling saves (C).",
    "frustum": "Skip the objects that are outside the camera's view.",
    "frustum + occlusion": "Also skip what is hidden behind nearer surfaces.",
    "freeze": "Stop the culling camera, so that you can fly out and see what it kept (F).",
    "tour": "Follow the scene's tour, or stop following it (T).",
    "shadows": "Draw the sun's shadows, whose casters are culled too (F7).",
    "search": "Type words from an object's name or its parents' names, or type its number (/).",
    "Costs of this view": "List the triangles and the draw calls of each object that is drawn.",
    "object": "Sort by name.",
    "triangles": "Sort by the triangles that this frame draws of each object.",
    "draws": "Sort by the draw calls that an engine would make, which is one for each part.",
    "All modes, and checks": "Choose exactly which tests to run, and check or time them.",
    "off": "Draw everything, with no test.",
    "sphere": "Test each object's bounding sphere against the frustum's six planes.",
    "tree": "Test the frustum against a bounding volume hierarchy, then spheres and boxes.",
    "triangle": "As tree, and also drop single triangles that are outside the frustum.",
    "occlusion": "As tree, and also test against a pyramid of the depth that OpenGL has drawn.",
    "gpu": "As occlusion, with all the tests in compute shaders.",
    "cpu": "As occlusion, with the depth from a rasteriser on the CPU.",
    "detail": "Draw simpler surfaces, which stay within this many pixels of the true ones (F5).",
    "live check": "Also draw each frame unculled, and paint any pixel that differs magenta (L).",
    "time all modes": "Check and time every mode from this camera, for a few seconds (B).",
    "Inside the culler": "Show the bounds, the hierarchy and the depth that the tests use.",
    "shaded": "Show the ordinary picture.",
    "verdicts": "Colour each object by whether it is inside the frustum or crosses a plane (V).",
    "clusters": "Colour each cluster of triangles that is culled as one (K).",
    "levels": "Colour surfaces by their level of detail (F6).",
    "overdraw": "Show how many fragments land on each pixel (X).",
    "pyramid": "Show the depth pyramid that occlusion culling tests against (Z).",
    "spheres": "Outline the objects' bounding spheres (G).",
    "boxes": "Outline the objects' bounding boxes (J).",
    "hierarchy": "Outline the nodes at one depth of the bounding volume hierarchy (Y).",
    "normals": "Show the normals of the frustum's six planes in the observer (N).",
    "cascades": "Show the volumes of the shadow cascades in the observer (F8).",
    "level": "Choose the depth in the hierarchy, where 0 is the top.",
    "Camera": "Change the lens, record a flight, or go to one of the file's cameras.",
    "fov": "Set the vertical field of view.",
    "height": "Set how much the orthographic view takes in from bottom to top.",
    "near": "Set the near plane's distance, which otherwise may follow what is in view.",
    "far": "Set the far plane's distance, which otherwise may follow what is in view.",
    "ortho": "Switch between an orthographic and a perspective view (0).",
    "record": "Start or stop recording a path that --path can replay (R).",
    "copy": "Copy this camera as command-line options (Ctrl+C).",
    "go to": "Go to one of the cameras in the file (Enter).",
    "Animation": "Choose which of the file's clips plays.",
    "clip": "Choose the clip to play.",
    "Break it on purpose": "Put a classic mistake into the sphere test, to see what goes missing.",
    **{name: f"Break sphere mode so that {effect}." for name, effect in fc.FAULTS.items()},
    "fly to  F2": "Fly to where this fills the view.",
    "orbit  F3": "Fly to it and circle it, following it if it moves.",
    "isolate  F4": "Draw it alone, while the counts stay those of the whole scene.",
    "Bounds and planes": "Show its sphere and box, and their distances from the frustum's planes.",
    "×": "Let go of this object (Backspace).",
    "more": "Show all about it, over the picture.",
    "all keys": "Show every key (H).",
}


def tooltip(sentence: str) -> None:
    """Explain the last control, while the pointer rests on it."""
    if imgui.begin_item_tooltip():
        imgui.push_text_wrap_pos(_WIDTH)
        imgui.text(plain(sentence))
        imgui.pop_text_wrap_pos()
        imgui.end_tooltip()
