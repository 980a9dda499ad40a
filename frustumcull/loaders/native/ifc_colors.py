"""IfcIndexedColourMap, which IfcOpenShell ignores, rewritten as the styles that it reads."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

from frustumcull.loaders.native.budget import ChildBudget
from frustumcull.loaders.records import FileRecord

# What IfcOpenShell holds for one more face set and its style, with room to spare.
_SET_BYTES = 1 << 15


def apply_color_maps(
    budget: ChildBudget, contents: FileRecord, model: Any, cut: Iterable[Any]
) -> None:
    """Replace each face set that has a colour map by one styled face set for each colour.

    A solid must stay whole to be cut. So a face set in one of the `cut` elements, or in a boolean
    shape, takes its commonest colour.
    """
    if model.schema == "IFC2X3":
        return

    @cache
    def style(name: str, color: tuple[float, ...], transparency: float | None) -> Any:
        rgb = model.createIfcColourRgb(None, *color)
        shading = model.createIfcSurfaceStyleShading(rgb, transparency)
        return model.createIfcSurfaceStyle(name, "BOTH", [shading])

    @cache
    def cut_items() -> set[int]:
        return {each.id() for product in cut for each in model.traverse(product.Representation)}

    # Many maps can share one long list of colours.
    palette_of = cache(lambda number: model.by_id(number).ColourList)
    for color_map in model.by_type("IfcIndexedColourMap"):
        budget.step(_SET_BYTES)
        try:
            whole, palette = color_map.MappedTo, palette_of(color_map.Colours.id())
            styled = whole.StyledByItem
            name, transparency = _name_and_transparency(styled)
            if color_map.Opacity is not None and color_map.Opacity < 1:
                transparency = 1 - color_map.Opacity
            colors = [
                palette[i - 1] if 0 < i <= len(palette) else None for i in color_map.ColourIndex
            ]
            # Exporters that have one colour for the whole set may give its index only once.
            pieces = {Counter(colors).most_common(1)[0][0]: whole}
            if len(set(colors)) > 1:
                users = [u for u in model.get_inverse(whole) if u.is_a("IfcRepresentation")]
                if users and whole.id() not in cut_items():
                    pieces = _split(budget, model, whole, colors)
                    for user in users:
                        user.Items = [*(i for i in user.Items if i != whole), *pieces.values()]
                else:
                    contents.leave_out("colours by face on solids that are cut")
            for color, piece in pieces.items():
                styles = [style(name, color, transparency)] if color else None
                if piece is whole and styled:
                    styled[0].Styles = styles or styled[0].Styles
                elif styles or styled:
                    model.createIfcStyledItem(piece, styles or styled[0].Styles)
        except (AttributeError, IndexError, TypeError, ValueError, RuntimeError):
            contents.leave_out("faulty colour maps")


def _name_and_transparency(styled: Any) -> tuple[str, float | None]:
    """What the face set's own style adds to a colour. Either can say that it is glass."""
    for given in styled[0].Styles if styled else ():
        for style in given.Styles if given.is_a("IfcPresentationStyleAssignment") else [given]:
            if style.is_a("IfcSurfaceStyle"):
                shadings = (each for each in style.Styles if each.is_a("IfcSurfaceStyleShading"))
                return style.Name or "colour map", next((s.Transparency for s in shadings), None)
    return "colour map", None


def _split(budget: ChildBudget, model: Any, whole: Any, colors: list[Any]) -> dict[Any, Any]:
    """A new face set for each of the `colors` that the faces of `whole` have."""
    triangulated = whole.is_a("IfcTriangulatedFaceSet")
    groups: dict[Any, list[Any]] = {}
    for number, face in enumerate(whole.CoordIndex if triangulated else whole.Faces):
        groups.setdefault(colors[number] if number < len(colors) else None, []).append(face)
    points = whole.Coordinates.CoordList
    if order := whole.PnIndex:
        points = [points[index - 1] for index in order]
    pieces = {}
    for color, faces in groups.items():
        budget.step(_SET_BYTES)
        pieces[color] = _face_set(model, points, faces, triangulated)
    return pieces


def _face_set(model: Any, points: Any, faces: list[Any], triangulated: bool) -> Any:
    """A new face set with only its own points, since IfcOpenShell converts the whole list."""
    numbers: dict[int, int] = {}

    def renumbered(loop: Any) -> list[int]:
        return [numbers.setdefault(index, len(numbers) + 1) for index in loop]

    def polygon(face: Any) -> Any:
        if holes := getattr(face, "InnerCoordIndices", None):
            loops = renumbered(face.CoordIndex), list(map(renumbered, holes))
            return model.createIfcIndexedPolygonalFaceWithVoids(*loops)
        return model.createIfcIndexedPolygonalFace(renumbered(face.CoordIndex))

    faces = list(map(renumbered if triangulated else polygon, faces))
    own = model.createIfcCartesianPointList3D([points[index - 1] for index in numbers])
    if triangulated:
        return model.createIfcTriangulatedFaceSet(Coordinates=own, CoordIndex=faces)
    return model.createIfcPolygonalFaceSet(Coordinates=own, Faces=faces)
