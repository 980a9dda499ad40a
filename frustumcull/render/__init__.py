"""Drawing with moderngl into any framebuffer. Nothing here knows a window."""
