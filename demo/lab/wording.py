"""A reading in words, for the window and the terminal alike."""

from collections.abc import Iterable

import frustumcull as fc
from frustumcull.measure.lab import KNOWN_CASES, Reading

# A distance this close to a limit is shown, and told, as touching it.
_TOUCHING = 1e-9


def number(value: float, decimals: int = 3) -> str:
    """Short enough for a table's cell, with a true minus sign and no −0."""
    text = f"{round(value, decimals) + 0.0:.{decimals}f}" if abs(value) < 1e4 else f"{value:.1e}"
    return text.replace("-", "−")


def brief(value: float) -> str:
    """As `number`, for a sentence: with no trailing zeros."""
    return f"{round(value, 9) + 0.0:.4g}".replace("-", "−")


def plane(values: Iterable[float]) -> str:
    return " ".join(f"{number(value, 2):>5}" for value in values)


def subject(reading: Reading) -> str:
    where = f"({', '.join(map(brief, reading.point))})"
    return f"Radius {brief(reading.radius)} at {where}" if reading.radius else f"The point {where}"


def verdict(reading: Reading) -> str:
    return "VISIBLE" if reading.visible else f"CULLED by {reading.plane}"


def sides(reading: Reading) -> list[str]:
    """Where each distance puts the sphere. The plane that the live test failed says "culls"."""
    reach = reading.radius

    def side(name: str, distance: float) -> str:
        if name == reading.plane:
            return "culls"
        if abs(distance + reach) <= _TOUCHING:
            return "touches"
        return "outside" if distance < -reach else "inside" if distance >= reach else "crosses"

    return [side(*pair) for pair in zip(fc.PLANE_NAMES, reading.distances, strict=True)]


def reason(reading: Reading) -> str:
    """Why the live test said what it did, in one sentence."""
    limit = f"−r = {brief(-reading.radius)}" if reading.radius else "0"
    if reading.plane is not None:
        distance = reading.distances[fc.PLANE_NAMES.index(reading.plane)]
        told = f"Its {reading.plane} distance, {brief(distance)},"
        if distance < -reading.radius:
            return f"{told} is below {limit}."
        return f"{told} is not below −r: r was ignored."
    if reading.radius and reading.verdict == fc.Verdict.INSIDE and "crosses" not in sides(reading):
        return f"Every distance is at least r = {brief(reading.radius)}: it is all inside."
    return f"No distance is below {limit}, so it is kept."


def centre_by_planes(reading: Reading) -> bool:
    """Whether the live planes hold the centre, which is all that clip space can speak for."""
    return bool(reading.distances.min() >= -_TOUCHING)


def agreement(reading: Reading) -> str:
    by_clip = "inside" if all(reading.within_clip) else "outside"
    by_planes = "inside" if centre_by_planes(reading) else "outside"
    what = "centre" if reading.radius else "point"
    if by_clip == by_planes:
        return f"Clip space and the planes agree: the {what} is {by_clip}."
    return f"They disagree: clip space says {by_clip}, and the planes say {by_planes}."


def witness(reading: Reading) -> str:
    if not reading.failed:
        return f"Witness: all {len(KNOWN_CASES)} known cases come out right."
    count = f"{len(reading.failed)} of {len(KNOWN_CASES)}"
    return f"Witness: the test gets {count} known cases wrong: {'; '.join(reading.failed)}."
