"""Move trained weights between the hosts. Each host's module reads and writes a `TrainedModel`."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from insulator_plugins.errors import InsulatorError

HOSTS = {".pt": "ultralytics", ".pth": "mmdet"}


def convert(source: Path, target: Path) -> list[Path]:
    """Returns the files written: the checkpoint and, for MMDetection, its config."""
    if {source.suffix, target.suffix} != HOSTS.keys():
        raise InsulatorError("give one Ultralytics checkpoint (.pt) and one MMDetection checkpoint (.pth).")
    if not source.is_file():
        raise InsulatorError(f"there is no file {source}.")
    if missing := [name for name in (*HOSTS.values(), "mmcv") if find_spec(name) is None]:
        raise InsulatorError(f"converting needs both hosts, and {missing[0]} is missing. Run: insulator doctor")
    reader, writer = (import_module(f"{__name__}.{HOSTS[path.suffix]}") for path in (source, target))
    try:
        model = reader.read(source)
    except Exception as error:  # each host, and torch, has its own errors for a damaged or foreign file
        raise InsulatorError(f"cannot convert {source}: {error}") from error

    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="unfinished-", dir=target.parent) as staging:
        writer.write(model, Path(staging) / target.name)
        drafts = {target.with_name(draft.name): draft for draft in sorted(Path(staging).iterdir())}
        if taken := next(filter(Path.exists, drafts), None):
            raise InsulatorError(f"{taken} exists. Choose another name, or remove it.")
        for path, draft in drafts.items():
            draft.rename(path)
    return list(drafts)
