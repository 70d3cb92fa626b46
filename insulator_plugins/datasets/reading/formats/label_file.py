"""A file that may hold labels. It is parsed once, however many readers look at it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree

from insulator_plugins.datasets.reading.formats.labels import Labels
from insulator_plugins.datasets.samples import Remarks

MAX_MEGABYTES = {".json": 200, ".jsonl": 200, ".ndjson": 200, ".xml": 100, ".csv": 100, ".tsv": 100, ".txt": 16}
MAX_OTHER_MEGABYTES = 1


class Contents(NamedTuple):
    """What a reader makes of a file in its format."""

    labels: list[Labels]
    class_order: Sequence[str] = ()


@dataclass
class LabelFile:
    path: Path
    has_photo: bool  # Some photo has this file's name.
    remarks: Remarks

    @cached_property
    def first_lines(self) -> list[str]:
        """Enough to recognise a text format by, whatever the file's size and encoding."""
        with self.path.open("rb") as file:
            return [line.strip() for line in file.read(4096).decode("utf-8-sig", "replace").splitlines()]

    @cached_property
    def json(self) -> Any:
        return parse_json(read_bytes(self.path))

    @cached_property
    def xml(self) -> Any:
        """The root element."""
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            return etree.fromstring(read_bytes(self.path).lstrip(), parser)
        except etree.XMLSyntaxError as error:
            raise ValueError(f"is not valid XML: {error.msg}") from error


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"is not valid JSON: {error}") from error


def read_bytes(path: Path) -> bytes:
    limit = MAX_MEGABYTES.get(path.suffix.lower(), MAX_OTHER_MEGABYTES)
    if path.stat().st_size > limit * 10**6:
        raise ValueError(f"is larger than {limit} MB")
    return path.read_bytes()


def read_lines(path: Path) -> list[str]:
    return [line.strip() for line in read_bytes(path).decode("utf-8-sig").rstrip().splitlines()]
