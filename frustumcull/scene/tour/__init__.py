"""A walk through a level, found from its triangles alone. `walk.py` lists the steps."""
