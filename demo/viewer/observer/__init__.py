"""A second camera, which shows the culling camera's frustum and what became of each object."""
