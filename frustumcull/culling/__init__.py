"""Frustum, bounds, tree, clusters and depth pyramid: arrays in, arrays out, no OpenGL."""
