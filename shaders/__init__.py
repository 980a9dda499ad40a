"""All GLSL, read with `importlib.resources`."""
