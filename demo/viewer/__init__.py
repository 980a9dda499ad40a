"""The interactive viewer: its window, input, state, HUD and observer."""
