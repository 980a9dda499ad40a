"""3MF, with the production extension's extra parts and the materials extension's colours."""

from frustumcull.loaders.threemf.reader import read

__all__ = ["read"]
