"""The errors whose message is meant for the user, with no traceback."""


class InputError(ValueError):
    """An argument, option or file that cannot be used. The message says what was wrong."""


class LoadError(InputError):
    """A file that cannot be read. The message names the file and the cause."""


class CapabilityError(RuntimeError):
    """This machine lacks something that the request needs, such as OpenGL 4.3."""
