"""`gpu` mode: the work of `occlusion` in compute shaders, drawn with indirect commands."""
