"""FBX 7, binary and text. `syntax` reads its records, `document` links its objects, and `reader`
builds the scene from `transforms`, `meshes` and `materials`."""

from frustumcull.loaders.fbx.reader import read

__all__ = ["read"]
