"""Finding the photo that a name or a path means, whatever the folder layout, among any number of namesakes."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cache, cached_property
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from insulator_plugins.datasets.reading.folder_names import places_in, words_in
from insulator_plugins.spelling import name_key

MAX_TIES = 4  # Enough for a message.
_UPLOAD = re.compile(r"(?!20\d\d[01]\d[0-3]\d)[0-9a-f]{8}(?:-|__)(.+)")  # Digits that are a date are the user's own.


class SearchOrigin(NamedTuple):
    """Where a photo is sought from. The references that share one should lead to the same folders."""

    folder: Path  # That of the file which refers to the photo.
    route: tuple[str, ...] = ()  # The folders that it gives before the name, perhaps those of another machine.
    hints: tuple[str, ...] = ()  # Words that may be folders: `instances_val.json` goes with `val/`.


class Reference(NamedTuple):
    file: Path
    name: str
    origin: SearchOrigin
    is_file_name: bool = False  # The file is named after its photo.

    @classmethod
    def by_file_name(cls, file: Path) -> "Reference":
        """From a file called `photo.xml` or `photo.jpg.json`."""
        return cls(file, file.stem, SearchOrigin(file.parent), is_file_name=True)

    @classmethod
    def in_file(cls, file: Path, text: str, split: str = "") -> "Reference":
        path = PureWindowsPath(text)  # It splits at both kinds of slash.
        route = tuple(part.replace("\\", "/") for part in path.parts[:-1])
        return cls(
            file, path.name, SearchOrigin(file.parent, route, places_in([split, file.stem, *words_in(file.stem)]))
        )


class PhotoIndex:
    def __init__(self, photos: list[Path], source: Path) -> None:
        self.real_path = cache(lambda folder: Path(os.path.realpath(folder)))
        self.places = cache(self._find_places)
        self._source, self._depth = source, len(source.parts)
        self._by_name: defaultdict[str, list[Path]] = defaultdict(list)
        for photo in photos:
            self._by_name[name_key(photo.name)].append(photo)
            self._by_name[name_key(photo.stem)].append(photo)
        self._by_trait = cache(self._index_namesakes)
        self.all_places = {place for photo in photos for place in self.places(photo.parent)}

    def _find_places(self, folder: Path) -> tuple[str, ...]:
        """A linked folder goes by its own name too."""
        paths = [path for path in dict.fromkeys((folder, self.real_path(folder))) if path.is_relative_to(self._source)]
        return places_in(part for path in paths for part in path.parts[self._depth :])

    def has(self, name: str) -> bool:
        return name_key(name) in self._by_name

    def name_before_upload(self, name: str) -> str | None:
        """None if Label Studio did not make this name. It stores `pole (1).jpg` as `3fa8c210-pole_1.jpg`."""
        if not (upload := _UPLOAD.fullmatch(unquote(name))):
            return None
        return upload[1] if self.has(upload[1]) else self._names_by_upload.get(name_key(upload[1]), upload[1])

    @cached_property
    def _names_by_upload(self) -> dict[str, str]:
        return {re.sub(r"[^-\w.]", "", name.replace(" ", "_")): name for name in self._by_name}

    def find(self, reference: Reference) -> list[Path]:
        """The photos that fit best, with or without the extension. More than one is a tie."""
        name = name_key(reference.name)
        if name not in self._by_name and not reference.is_file_name:
            name = name_key(PureWindowsPath(reference.name).stem)
        photos = self._by_name.get(name, [])
        if len(photos) < 2:
            return photos
        by_trait = self._by_trait(name)
        required: list[dict[Path, None]] = []
        for trait in self._wanted_traits(reference.origin, by_trait):
            if trait in by_trait and next(_in_all([*required, by_trait[trait]]), None):
                required.append(by_trait[trait])
        return list(islice(_in_all(required), MAX_TIES))

    def _index_namesakes(self, name: str) -> dict[Hashable, dict[Path, None]]:
        by_trait: dict[Hashable, dict[Path, None]] = {}
        for photo in self._by_name[name]:
            folder = photo.parent
            places = self.places(folder)
            for trait in (
                ("in", self.real_path(folder)),
                *(("ends with", folder.parts[start:]) for start in range(len(folder.parts))),
                *(("under", folder.parts[:end]) for end in range(self._depth, len(folder.parts) + 1)),
                *(("place", place) for place in places),
                ("places", places),
            ):
                by_trait.setdefault(trait, {})[photo] = None
        return by_trait

    def _wanted_traits(self, origin: SearchOrigin, by_trait: dict[Hashable, dict[Path, None]]) -> list[Hashable]:
        """The weightiest first. Each narrows the namesakes down, unless none of those left has it."""
        folder, route, hints = origin
        places = [("place", place) for place in (*self.places(folder), *places_in(route), *hints)]
        return [
            *([("in", self.real_path(folder.joinpath(*route)))] if route else []),
            *(("ends with", route[start:]) for start in range(len(route))),
            *(("under", folder.parts[:end]) for end in range(len(folder.parts), self._depth - 1, -1)),
            *sorted(places, key=lambda trait: len(by_trait.get(trait, ()))),
            ("places", self.places(folder)),
            ("in", self.real_path(folder)),
        ]


def _in_all(collections: list[dict[Path, None]]) -> Iterator[Path]:
    return (photo for photo in min(collections, key=len) if all(photo in others for others in collections))
