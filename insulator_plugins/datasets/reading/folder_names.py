"""What the name of a folder or a list tells: a split, a place such as a flight, or only a kind of file."""

import re
from collections.abc import Iterable
from functools import lru_cache

from insulator_plugins.spelling import name_key

# train, Validation, val2017, test_images, obj_train_data, autosplit_val; but not test_flight or insulator_val.
_SPLIT_NAME = re.compile(
    r"(?:obj_|autosplit_|images?[_-])?(train|val|test)(?:ing|id|idation)?"
    r"(?:20\d\d)?(?:[_ -]?(?:set|data|images?|imgs?|list|files))?"
)
_KIND_OF_FILE = re.compile(
    r"(jpe?g)?images?|imgs?|photos?|pictures?|pics?|jpe?gs?|pngs?|data(sets?)?|default"
    r"|labels?(txt|me)?|ann(o|otation)?s?|gt|xmls?|jsons?|txts?|yolo|voc|coco"
)


def split_named(name: str) -> str | None:
    match = _SPLIT_NAME.fullmatch(name.strip().lower())
    return match[1] if match else None


def words_in(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name_key(name))


def places_in(folders: Iterable[str]) -> tuple[str, ...]:
    """The names that a photo's folders and its labels' folders would share: `images/north` and `labels/north`."""
    return tuple(filter(None, map(_place, folders)))


@lru_cache(maxsize=4096)
def _place(folder: str) -> str:
    name = " ".join(word for word in words_in(folder) if not _KIND_OF_FILE.fullmatch(word))
    return split_named(folder) or split_named(name) or name
