"""Finding objects by name or number."""

import difflib
from itertools import islice

from frustumcull.errors import InputError
from frustumcull.scene.scene import Scene

_LISTED = 8
# Fuzzy matching is slow, so it looks at this many of the names.
_COMPARED = 20_000


def matching_objects(scene: Scene, text: str, limit: int) -> list[int]:
    """Up to `limit` objects: the one with that number, then those whose names contain `text`."""
    wanted = text.strip().casefold()
    numbered = [int(wanted)] if _is_index(scene, wanted) else []
    named = (i for i, name in enumerate(scene.names) if wanted in name.casefold())
    return list(dict.fromkeys([*numbered, *islice(named, limit)]))[:limit]


def find_object(scene: Scene, which: str | int) -> int:
    """The one object with that number or name. Digits are a number if there is such an object.

    The error for an unknown name gives the nearest ones, and for a shared name, the numbers.
    """
    text = str(which)
    if _is_index(scene, text):
        return int(text)
    names = scene.names
    exact = [i for i, name in enumerate(names) if name == text] or [
        i for i, name in enumerate(names) if name.strip().casefold() == text.strip().casefold()
    ]
    if len(exact) == 1:
        return exact[0]
    if exact:
        more = f" and {len(exact) - _LISTED:,} more" if len(exact) > _LISTED else ""
        numbers = ", ".join(map(str, exact[:_LISTED]))
        raise InputError(
            f"{len(exact):,} objects are named {text!r}; choose by number: {numbers}{more}"
        )
    if text.removeprefix("-").isdecimal():
        raise InputError(
            f"there is no object {text}: objects count from 0, and there are {len(scene):,}"
        )
    sample = set(names[:: max(1, len(names) // _COMPARED)])
    near = [names[i] for i in matching_objects(scene, text, 5)]
    near = near or difflib.get_close_matches(text, sorted(sample), 5, cutoff=0)
    hint = f"; nearest: {', '.join(map(repr, dict.fromkeys(near)))}" if near else ""
    raise InputError(f"no object is named {text!r}{hint}")


def _is_index(scene: Scene, text: str) -> bool:
    return text.isdecimal() and len(text) < 20 and int(text) < len(scene)
