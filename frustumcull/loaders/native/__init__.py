"""Adapters over native libraries, which damaged data can crash, hang or swell.

`guard` runs them in a child process. They import neither `scene` nor `culling`, whose start-up
that process does not need, and they give their answers as `records`.
"""
