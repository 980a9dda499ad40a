"""The order in which blended triangles are drawn.

`order` sorts them from far to near, by the test in `covering`, and `layers` groups them into few
draws. `draws` runs those steps for a frame.
"""
