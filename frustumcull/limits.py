"""The largest inputs accepted. Each is checked before memory is allocated for it."""

from frustumcull.errors import InputError

# Four texels an object fill a 4096-wide texture to 9,766 rows, under the 16,384 of today's drivers.
MAX_OBJECTS = 10_000_000
# At 12 bytes a triangle and 40 a vertex, each buffer stays under the 2 GiB that moderngl addresses.
MAX_TRIANGLES = 100_000_000
MAX_VERTICES = 50_000_000
MAX_IMAGE_SIDE = 8192


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse `count` things called `what` (a plural) when there are more than `limit`."""
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}")
