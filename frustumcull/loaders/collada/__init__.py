"""COLLADA 1.4 and 1.5. `document` reads the XML, and `reader` builds the scene from its nodes,
`meshes` and `materials`."""

from frustumcull.loaders.collada.reader import read

__all__ = ["read"]
