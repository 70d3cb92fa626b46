"""The shipped models' sizes. Measuring builds every network, so the result is kept until their source changes."""

import hashlib
import json
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from insulator_plugins.files import cache_folder, sha256, staged_file
from insulator_plugins.resources import MODEL_YAMLS

IMAGE_SIZE = 640


class Entry(NamedTuple):
    name: str
    parameters: int
    bytes: int
    flops: int
    paper: dict[str, str | float] | None


def listing() -> list[Entry]:
    saved = cache_folder() / f"models-{_fingerprint()}.json"
    with suppress(OSError, ValueError):
        return [Entry(*entry) for entry in json.loads(saved.read_bytes())]
    from insulator_plugins.zoo.specs import list_models, measure, read_spec, read_yaml

    entries = [
        Entry(name, *measure(read_spec(name), IMAGE_SIZE), read_yaml(name).get("paper")) for name in list_models()
    ]
    with suppress(OSError), staged_file(saved) as draft:  # a home folder may be read-only
        draft.write_text(json.dumps(entries), encoding="utf-8")
    return entries


def _fingerprint() -> str:
    zoo = Path(__file__).parent
    files = sorted([*MODEL_YAMLS.glob("*.yaml"), *zoo.glob("*.py"), *(zoo.parent / "nn").rglob("*.py")])
    state = [version("torch"), version("timm"), *((file.name, sha256(file)) for file in files)]
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]
