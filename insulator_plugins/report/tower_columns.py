"""Which columns of a list of towers hold the name, the position, the line, the voltage and the asset id."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from insulator_plugins.spelling import name_key

ROLES = ("name", "x", "y", "line", "voltage", "asset_id")

Cells = dict[str, str]  # A row's values by their headings.

# Patterns for whole headings, without their spaces and units. The most telling comes first.
_ID = "(id|no|nr|num|number|nummer|numero|code|name|label|ref|tag)"
_TOWER = "(tower|twr|structure|struct|str|pole|pylon|pylone|pylône|mast|support|torre|apoyo)"
_ASSET = f"(asset|facility|equipment|equip|sap){_ID}?|functionallocation"
_LINE = f"(line|feeder|route|ligne|leitung|linea|línea){_ID}?|线路(名称)?|линия|вл"
_NAMES = (
    f"{_TOWER}(name|no|nr|num|number|nummer|label)|{_ID}(de|du)?{_TOWER}|杆塔(编?号|名称)?|塔号|(номер|no)?опор[аы]",
    "ref",  # OpenStreetMap's tag for the number on the plate.
    "name|nom|nombre|名称|название",
    f"{_TOWER}{_ID}?",
    "label",
    _ASSET,
    f"{_ID}|identifier",
    f"(?!{_LINE}|circuit|owner|operator|group|layer|type|class|sheet).+(id|number|code)",
)
_DETAILS = {
    "line": (_LINE, "circuit(name|id)|groupidentifier"),
    "voltage": ("(nominal|rated|line|operating)?(voltage|volts?)(kv|level|class)?|kv|spannung|电压(等级)?|напряжение",),
    "asset_id": (_ASSET, "identifier"),
}
_DEGREES = ("(gps|tower)?(longitude|long?|lng)|经度|долгота|longitud", "(gps|tower)?(latitude|lat)|纬度|широта|latitud")
_GRID = ("(utm)?east(ing)?|rechtswert", "(utm)?north(ing)?|hochwert")
_PLAIN = ("(point|coord|utm|pos)?x(coord|coordinate)?", "(point|coord|utm|pos)?y(coord|coordinate)?")
_WKT = "wkt(geom)?|(the)?geom(etry)?|shape"
_DATABASE_KEY = "(object|global|row|feature|ogc?f|[fog])id\\d*|uuid|guid|index"
_UNIT = re.compile(r"\(.*\)|\[.*\]|(?<![a-z])(?:dd|deg|degrees|wgs ?84)\b|[^\w]")


class Columns(NamedTuple):
    names: list[str]  # The first that is filled names a tower. With none, towers are numbered.
    details: dict[str, str]  # Headings by role.

    def name_of(self, cells: Cells) -> str:
        return next((cells[heading] for heading in self.names if cells.get(heading)), "")

    def details_of(self, cells: Cells) -> dict[str, str | None]:
        details = {role: cells.get(heading) or None for role, heading in self.details.items()}
        is_in_kv = re.search(r"k[ _]?v", self.details.get("voltage", ""), re.IGNORECASE)
        if is_in_kv and (voltage := details["voltage"]) and voltage[-1].isdigit():
            details["voltage"] = f"{voltage} kV"
        return details

    def __str__(self) -> str:
        names = f"names from {' or else '.join(map(repr, self.names))}"
        details = (f"{role.replace('_', ' ')} from {heading!r}" for role, heading in self.details.items())
        return ", ".join([names if self.names else "no names, so they are numbered in the file's order", *details])


def position_columns(headings: Sequence[str], given: Mapping[str, str], has_crs: bool) -> list[str]:
    """The headings of x and y, or the one of WKT points. Empty if these are not the headings of a list of towers."""
    for patterns in (_GRID, _PLAIN, _DEGREES) if has_crs else (_DEGREES, _GRID, _PLAIN):
        x, y = (
            _called(given[axis], headings) if axis in given else _matching([pattern], headings)
            for axis, pattern in zip("xy", patterns, strict=True)
        )
        if x and y and x[0] != y[0]:
            return [x[0], y[0]]
    return [] if {"x", "y"} & set(given) else _matching([_WKT], headings)[:1]


def choose_columns(rows: Sequence[Cells], given: Mapping[str, str]) -> Columns:
    """By their headings and their values, where `given` does not say. Raises `ValueError` if the names are in doubt."""
    headings = list(dict.fromkeys(heading for cells in rows for heading, value in cells.items() if value))
    chosen = {role: found[0] for role, patterns in _DETAILS.items() if (found := _matching(patterns, headings))}
    for role in ("name", *_DETAILS):
        if role in given:
            if not (found := _called(given[role], headings)):
                raise ValueError(f"has no filled column {given[role]!r}, but {', '.join(map(repr, headings))}")
            chosen[role] = found[0]
    if name := chosen.pop("name", None):
        return Columns([name], chosen)

    values = {heading: [cells.get(heading, "") for cells in rows] for heading in headings}
    names = [heading for heading in _matching(_NAMES, headings) if not _names_nothing(heading, values[heading])]
    if names[1:] and _key(names[0]) == "name" and "line" not in chosen and _is_category(values[names[0]]):
        chosen["line"] = names.pop(0)  # Towers that share a name have their line's.
    if not names:
        _check_unnamed(values, taken=chosen.values())
    needed = 1
    while needed < len(names) and not all(any(cells.get(heading) for heading in names[:needed]) for cells in rows):
        needed += 1
    return Columns(names[:needed], chosen)


def _names_nothing(heading: str, values: list[str]) -> bool:
    """A database's own key, the rows' numbers, or how a tower is built, which OpenStreetMap calls `structure`."""
    key = _key(heading)
    if key == "structure":
        return not any(character.isdigit() for character in "".join(values))
    return bool(
        re.fullmatch(_DATABASE_KEY, key)
        or (re.fullmatch(_ID, key) and key not in ("name", "ref", "label") and _counts_rows(values))
    )


def _check_unnamed(values: dict[str, list[str]], taken: Iterable[str]) -> None:
    """Numbering the towers would send a crew astray if some column holds the numbers on their plates."""
    for heading, own in values.items():
        is_measure = all(re.fullmatch(r"-?\d+[.,]\d+", value) for value in own)
        is_key = re.fullmatch(_DATABASE_KEY, _key(heading)) or _counts_rows(own)
        if heading not in taken and len(set(own)) > 0.9 * len(own) and not is_measure and not is_key:
            advice = f"If it is {heading!r}, give --tower-column name={heading!r}"
            raise ValueError(f"no heading says which of {', '.join(map(repr, values))} names the towers. {advice}")


def _counts_rows(values: list[str]) -> bool:
    """From 0 or 1, in order. A few may be missing, where a row had no position."""
    numbers = [int(value) for value in values if value.isdecimal() and len(value) < 10]
    is_rising = len(numbers) == len(values) and numbers == sorted(set(numbers))
    return is_rising and numbers[0] <= 1 and numbers[-1] <= 1.2 * len(numbers) + 1


def _is_category(values: list[str]) -> bool:
    filled = list(filter(None, values))
    return len(set(filled)) <= len(filled) / 2


def _matching(patterns: Iterable[str], headings: Sequence[str]) -> list[str]:
    found = (heading for pattern in patterns for heading in headings if re.fullmatch(pattern, _key(heading)))
    return list(dict.fromkeys(found))


def _called(name: str, headings: Sequence[str]) -> list[str]:
    return [heading for heading in headings if name_key(heading) == name_key(name)]


def _key(heading: str) -> str:
    return _UNIT.sub("", name_key(heading).replace("_", " "))
