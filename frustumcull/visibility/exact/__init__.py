"""Exactly what is visible: the object, triangle and depth in each pixel, with no OpenGL.

`slices` culls first, and `drawing` then has `rasterizer` draw the little that is left, for a
`buffer`. `visible_set` joins what many views show, and `queries` tests boxes against one.
"""
