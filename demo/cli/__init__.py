"""The command line: its grammar in `main`, the `commands`, and what they share."""
