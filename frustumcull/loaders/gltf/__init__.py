"""glTF 2.0, as .gltf or .glb. An object is a node's mesh, or one instance of it."""

from frustumcull.loaders.gltf.reader import read

__all__ = ["read"]
