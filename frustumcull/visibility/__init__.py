"""A scene and a view in; what to draw out, with the reason for each verdict. No OpenGL."""
