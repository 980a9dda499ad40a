"""Where an IFC model stands on its map: IfcMapConversion, or ePSet_MapConversion in IFC2X3."""

import math
import re
from contextlib import suppress
from typing import Any

import numpy as np
from ifcopenshell.util import geolocation, unit

from frustumcull.loaders.records import Georeference


def georeference(model: Any) -> Georeference | None:
    """The conversion from the model's metres to the map's metres, if it has a sound one."""
    # IfcOpenShell's helpers raise these for a faulty conversion, or one of another kind.
    with suppress(AttributeError, LookupError, NameError, TypeError, ValueError, RuntimeError):
        if given := geolocation.get_helmert_transformation_parameters(model):
            crs = geolocation.get_crs(model) or {}
            matrix = _matrix(model, given, crs.get("MapUnit"))
            code = re.search(r"EPSG\D{0,3}(\d+)", str(crs.get("Name")), re.IGNORECASE)
            if np.isfinite(matrix).all() and np.linalg.det(matrix) > 0:
                return Georeference(matrix, int(code[1]) if code else 0)
    return None


def _matrix(model: Any, given: Any, declared_unit: Any) -> Any:
    def nearest_to_one(*values: float) -> float:
        return min(values, key=lambda value: abs(math.log(value)))

    model_unit = unit.calculate_unit_scale(model)
    # With no unit of its own the map has the model's, unless the scale converts that to metres.
    in_metres = nearest_to_one(given.scale, given.scale / model_unit) != given.scale
    map_unit = _metres(declared_unit) or (1.0 if in_metres else model_unit)
    # The scale should include the change of units. Exporters also leave that out, or invert it.
    ratio = map_unit / model_unit
    scale = nearest_to_one(given.scale * ratio, given.scale, given.scale / ratio)

    angle = math.atan2(given.xao, given.xaa)
    matrix = np.eye(4)
    matrix[:2, :2] = [[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]
    matrix[:3, :3] *= scale * np.array([given.factor_x, given.factor_y, given.factor_z])
    matrix[:3, 3] = map_unit * np.array([given.e, given.n, given.h])
    # The conversion starts from the context's world coordinate system.
    if (world := geolocation.get_wcs(model)) is not None:
        world[:3, 3] *= model_unit
        matrix = matrix @ np.linalg.inv(world)
    return matrix


def _metres(length: Any) -> float | None:
    """The size of an IfcNamedUnit, or of a unit that IFC2X3 gives by name."""
    if not length:
        return None
    if isinstance(length, str):
        name = length.upper().replace("METER", "METRE")
        if name.endswith("METRE"):
            return float(unit.get_prefix_multiplier(name))
        return float(unit.si_conversions.get(name.lower(), 0)) or None
    if length.is_a("IfcConversionBasedUnit"):
        factor = length.ConversionFactor
        return float(factor.ValueComponent.wrappedValue * _metres(factor.UnitComponent))
    return float(unit.get_prefix_multiplier(length.Prefix))
