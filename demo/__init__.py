"""The application: command line, window, HUD, observer view, lab and report."""
