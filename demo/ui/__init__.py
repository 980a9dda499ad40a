"""What the other packages share: the ImGui backend, input events, theme and debug drawing."""
