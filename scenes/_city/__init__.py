"""The parts of the city scene. Lengths are in metres, and a model faces +Z and stands on y = 0."""
