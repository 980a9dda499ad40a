"""Adapters for native libraries, which may crash, hang or exhaust memory on damaged data.

`guard` runs them in a child process. To keep its start-up short they import neither `scene` nor
`culling`, and return the plain data types of `loaders.records`.
"""
