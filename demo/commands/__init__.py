"""What each command does. `cli` imports one of these modules only when its command is run."""
