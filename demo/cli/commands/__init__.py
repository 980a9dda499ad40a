"""What each command does. `main` imports one of these modules only when its command is run."""
