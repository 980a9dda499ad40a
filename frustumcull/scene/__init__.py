"""Meshes, materials, placed objects, cameras and camera paths."""
