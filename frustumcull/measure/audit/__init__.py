"""What a level wastes along a path, and what to change. `run.audit` is the way in."""
