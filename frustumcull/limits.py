"""The largest inputs accepted. Each is checked before memory is allocated for it."""

from frustumcull.errors import InputError

# Four texels an object fill a 4096-wide texture to 9,766 rows, under the 16,384 of today's drivers.
MAX_OBJECTS = 10_000_000
# At 12 bytes a triangle and 40 a vertex, each buffer stays under the 2 GiB that moderngl addresses.
MAX_TRIANGLES = 100_000_000
MAX_VERTICES = 50_000_000
MAX_IMAGE_SIDE = 8192
# The stored triangles' limit takes 4.7 GiB as binary STL.
MAX_FILE_BYTES = 8 << 30
# A day of camera keys at ten a second.
MAX_PATH_BYTES = 128 << 20
# Ear clipping takes quadratic time or worse on a polygon that crosses itself.
MAX_CONCAVE_CORNERS = 30_000
# One 16K texture, and 4 GiB of decoded pixels for all the files opened together.
MAX_TEXTURE_PIXELS = 16384 * 16384
MAX_SCENE_PIXELS = 1 << 30
# A file's animation keys then take 256 MiB, and its skins and morph targets 1 GiB of texture.
MAX_KEY_VALUES = 1 << 26
MAX_POSED_VALUES = 1 << 26
# In pixels. Past this, a LOD's error would be the size of the picture.
MAX_DETAIL = 1000
# Drawing more triangles than this takes a software rasteriser a minute or so, and gets a warning.
MOST_UNCULLED = 300_000_000


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse `count` things called `what` (a plural) when there are more than `limit`."""
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}")
