"""The lab: one sphere against one frustum, a witness that checks the test, and ways to break it."""
