"""Move trained weights between the hosts. Each format's module reads and writes a `TrainedModel`."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from insulator_plugins.activation import register
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import scratch_folder
from insulator_plugins.zoo.weights import shipped, stored_at

# Each format's module, and the hosts' packages that it needs.
FORMATS = {
    ".pt": ("ultralytics.checkpoints", ["ultralytics"]),
    ".pth": ("mmdet.checkpoints", ["mmdet", "mmcv"]),
    ".safetensors": ("zoo.safetensors", []),
}


def convert(source: Path, target: Path) -> list[Path]:
    """Returns the files written: the checkpoint and, for MMDetection, its config."""
    is_same_kind = source.suffix == target.suffix and not shipped(source)  # shipped weights have no file to copy
    if is_same_kind or not {source.suffix, target.suffix} <= FORMATS.keys():
        raise InsulatorError("give two different kinds of file: .pt (Ultralytics), .pth (MMDetection) or .safetensors.")
    source = stored_at(source)
    if not source.is_file():
        raise InsulatorError(f"there is no file {source}.")
    reader, writer = _format_module(source.suffix), _format_module(target.suffix)
    try:
        model = reader.read(source)
    except Exception as error:  # each host, and torch, has its own errors for a damaged or foreign file
        raise InsulatorError(f"cannot convert {source}: {error}") from error

    with scratch_folder(target.parent) as staging:
        try:
            writer.write(model, staging / target.name)
        except (OSError, RuntimeError) as error:  # torch reports a full disk as the second
            raise InsulatorError(f"cannot write {target}; is the disk full or the name too long? {error}") from error
        drafts = {target.with_name(draft.name): draft for draft in sorted(staging.iterdir())}
        if taken := next(filter(Path.exists, drafts), None):
            raise InsulatorError(f"{taken} exists. Choose another name, or remove it.")
        for path, draft in drafts.items():
            draft.rename(path)
    return list(drafts)


def _format_module(suffix: str) -> ModuleType:
    module, packages = FORMATS[suffix]
    if missing := [name for name in packages if find_spec(name) is None]:
        raise InsulatorError(f"{suffix} files need {missing[0]}, which is missing. Run: insulator doctor")
    register()  # also where `INSULATOR_PLUGINS=0`, or no `.pth` file ran
    return import_module(f"{__package__}.{module}")
