"""A file's clips in the viewer."""

import numpy as np
from frustumcull.demo.viewer.export import camera_options

import frustumcull as fc


def test_a_chosen_clip_is_shown_at_once_and_copied_with_the_camera(open_viewer, models):
    scene = fc.load(models / "gltf/Fox.glb", clip="Walk")
    user = open_viewer(scene, time=0.347)
    user.state.show_tools = True
    user.run()
    walking = user.bare_picture()
    user.state.clip = "Run"
    user.run()
    assert (user.bare_picture() != walking).any()
    assert np.allclose(scene.extent()[0], (-13.0595, 2.0631, -91.0769), atol=0.01)
    assert "--clip=Run" in camera_options(user.state, user.size)
