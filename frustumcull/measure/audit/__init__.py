"""The audit: what a level costs from everywhere that one can stand, and what to change.

Start with `run.audit`. `viewpoints` chooses the cameras, `engine` models the game's culler, `costs`
adds up what it draws, and `rules` turns that into advice. Only `plan` needs OpenGL.
"""
