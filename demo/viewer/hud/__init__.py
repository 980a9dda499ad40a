"""The panels that are drawn over the picture. Each reads the state, and its widgets change it."""
