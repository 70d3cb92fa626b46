"""What a study compares, and its folder: which runs it holds, what they were trained on, and who has taken which."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import yaml
from filelock import FileLock, Timeout
from ultralytics import RTDETR, YOLO
from ultralytics.cfg import get_cfg, merge_equals_args, parse_key_value_pair, smart_value
from ultralytics.nn.tasks import yaml_model_load
from ultralytics.utils import DEFAULT_CFG_DICT, checks, downloads
from ultralytics.utils.torch_utils import select_device

from insulator_plugins.comparison.evaluate import NMS, NMS_SETTINGS, Split, choose_nms
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import is_free, sha256, staged_file
from insulator_plugins.source_hash import source_hash
from insulator_plugins.ultralytics.arguments import VARIANT_KEY
from insulator_plugins.ultralytics.building.user_rows import user_code_in
from insulator_plugins.ultralytics.inference import load_yolo
from insulator_plugins.ultralytics.training.box_loss import box_loss_of
from insulator_plugins.zoo.weights import stored_at

Settings = dict[str, Any]

# These say where and how fast a run goes, so they may differ between the processes that fill one study.
OF_THE_MACHINE = ("device", "workers", "cache", "plots", "verbose", "save_period")
OF_THE_START = ("pretrained", "imagenet")
_OF_CLASSES = ("classes", "single_cls")
_OF_FILES = ("model", "cfg", "distill_model", *OF_THE_START)
_RESERVED = {
    **dict.fromkeys(("model", "data", "task", "mode"), "give the dataset and the models before the settings"),
    **dict.fromkeys(("project", "name", "save_dir", "exist_ok"), "give --out"),
    **dict.fromkeys(("resume", "save"), "a study always saves its runs, and resumes them"),
    **dict.fromkeys(("soft_nms", "nms", "end2end"), "give --nms"),
    **dict.fromkeys(_OF_CLASSES, "choose the classes with `insulator prepare`"),
    "conf": "mAP needs the faint detections too",
    "seed": "give --seeds",
    "split": "give --split",
}
_YAML = (".yaml", ".yml")
_MARK = ".insulator-study"
_FORMAT = 2


@dataclass(frozen=True, eq=False)
class Entry:
    """A model with its settings: one row of the table."""

    name: str
    model: str  # an absolute path, or a bare name that the host resolves
    fingerprint: str  # of the model's YAML or checkpoint
    settings: Settings = field(default_factory=dict)  # all that it trains with
    own_settings: Settings = field(default_factory=dict)  # the deciding ones in which it differs from the study
    source_hashes: dict[str, str] = field(default_factory=dict)  # of the user's own modules and loss, by dotted name
    nms: Sequence[NMS] = ()  # each is scored
    changes: Sequence[str] = ()  # its ticks in the table

    @property
    def run_name(self) -> str:
        """Entries that differ only in their name or their NMS share their runs."""
        key = _hash([self.fingerprint, self.own_settings]) if self.own_settings else self.fingerprint
        return re.sub(r"[^\w]+", "_", Path(self.model).stem)[:50] + "-" + key[:8]


def read_entries(given: Sequence[Path], pairs: Sequence[str], nms: Sequence[str]) -> tuple[list[Entry], Settings]:
    """The entries of a command, and the settings that they share.

    Each model is built, so that a faulty one stops the study before the others have trained for hours.

    Args:
        given: models, and study files that list some.
        pairs: `key=value` words, which win over the `settings` of a study file.
        nms: the kinds of NMS to score.
    """
    rows: list[Settings] = []
    typed: Settings = {}
    for path in given:
        listed, settings = _read_study_file(path) if _is_study_file(path) else ([{"model": str(path)}], {})
        rows += listed
        typed = _once_each([*typed.items(), *settings.items()])
    typed |= _read_pairs(pairs)
    shared = _resolved(typed)
    models = [_located(Path(row["model"])) for row in rows]
    entries: list[Entry] = []
    for row, model, name in zip(rows, models, _distinct_names(models), strict=True):
        entry = _read_entry(row, model, name, models, typed, nms)
        for other in entries:
            if (other.run_name, other.nms) == (entry.run_name, entry.nms):
                raise InsulatorError(f"{other.name} and {entry.name} are the same model, set alike. Give it once.")
            if other.name == entry.name:
                raise InsulatorError(f"Two models are named {entry.name}. Give each a name of its own.")
        entries.append(entry)
    return entries, shared


def _read_entry(
    row: Settings, model: Path, name: str, models: Sequence[Path], typed: Settings, nms: Sequence[str]
) -> Entry:
    own = {key: value for key, value in row.items() if key not in ("model", "name", "changes")}
    settings = _resolved(typed | {key: value for key, value in own.items() if key != "soft_nms"})
    if model.suffix not in _YAML:  # A start for the study's YAMLs must not replace a checkpoint's weights.
        settings = {key: value for key, value in settings.items() if key in own or key not in OF_THE_START}
    ours, shared = deciding(settings), deciding(_resolved(typed))
    own_settings = {key: ours.get(key) for key in sorted(ours | shared) if ours.get(key) != shared.get(key)}

    try:
        opened = open_model(model)
    except Exception as error:  # The host has an error of another type for each fault.
        raise InsulatorError(f"Ultralytics cannot build {model}: {error}") from error
    if opened.task != "detect":
        raise InsulatorError(f"A comparison scores upright boxes, and the task of {model} is {opened.task!r}.")
    if settings.get("box_loss") is not None:
        box_loss_of(opened.model, settings["box_loss"])  # which refuses a wrong one
    spelt = [f"{key}={Path(str(value)).name if key in _OF_FILES else value}" for key, value in own.items()]
    return Entry(
        name=str(row.get("name") or " ".join([name, *spelt])),
        model=str(model),
        fingerprint=fingerprint(model),
        settings=settings,
        own_settings=own_settings,
        source_hashes={dotted: source_hash(dotted) for dotted in user_code_in(opened.model.yaml, settings)},
        nms=choose_nms(opened.model, nms, settings | own),
        changes=row.get("changes", _added_words(model, models, opened.model) + spelt),
    )


def open_model(source: Path) -> YOLO:
    """`YOLO` tells an RT-DETR by its checkpoint, but not by its YAML."""
    is_detr = source.suffix in _YAML and "RTDETR" in yaml_model_load(source)["head"][-1][2]
    return (RTDETR if is_detr else YOLO)(str(source))


def fingerprint(model: Path) -> str:
    """A YAML's is of what it says: a variant has no file, and a comment changes nothing."""
    if model.suffix not in _YAML:
        return sha256(stored_at(model))
    description = yaml_model_load(model)
    return _hash({key: description[key] for key in description.keys() - {"yaml_file", VARIANT_KEY}})


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def _located(model: Path) -> Path:
    path = model if model.suffix in _YAML else _stored_checkpoint(model)
    return path.absolute() if path.exists() or len(path.parts) > 1 else path


def _stored_checkpoint(path: Path) -> Path:
    """Fetches a stock checkpoint that is given by name. For a mistyped name, the host too would look online."""
    if path.suffix != ".pt":
        raise InsulatorError(f"{path} is neither a model's YAML nor a checkpoint (.pt), so it cannot be trained.")
    if str(path) in downloads.GITHUB_ASSETS_NAMES:
        path = Path(downloads.attempt_download_asset(path))
    load_yolo(path)  # It refuses a missing or broken one.
    return path


def _distinct_names(sources: Sequence[Path]) -> list[str]:
    """Each file's stem, or as much more of its path as tells it from the others."""

    def spellings(path: Path) -> list[str]:
        return [path.stem, *(Path(*path.parts[-count:]).as_posix() for count in range(1, len(path.parts) + 1))]

    def name(path: Path) -> str:
        taken = {spelling for other in sources if other != path for spelling in spellings(other)}
        return next((spelling for spelling in spellings(path) if spelling not in taken), path.as_posix())

    return list(map(name, sources))


def _added_words(model: Path, models: Sequence[Path], network: Any) -> list[str]:
    """What a model's name adds to the baseline's, as `eca` in `yolo11n_eca`, spelt as the network's class is."""
    baseline, *others = (path.stem.lower().split("_") for path in models)
    added = {word for words in others if set(words) & set(baseline) for word in words} - set(baseline)
    classes = {type(module).__name__.lower(): type(module).__name__ for module in network.modules()}
    return [classes.get(word.lower(), word) for word in model.stem.split("_") if word.lower() in added]


def _is_study_file(path: Path) -> bool:
    """Unlike a model's YAML, it has no `backbone`."""
    return path.suffix.lower() in _YAML and path.is_file() and "backbone" not in _read_yaml(path)


def _read_study_file(path: Path) -> tuple[list[Settings], Settings]:
    """Its `models`, each as a mapping, and its `settings`. Files are looked for beside it first."""

    def understood(key: str, value: Any) -> Any:
        if not isinstance(value, str) or key in ("name", "changes"):
            return value
        if key in _OF_FILES and (path.parent / value).is_file():
            return str(path.parent / value)
        return smart_value(value)  # as on the command line: to YAML, 1e-3 is text

    document = _read_yaml(path)
    listed, settings = document.get("models"), document.get("settings") or {}
    if document.keys() - {"models", "settings"} or not (listed and isinstance(listed, list) and type(settings) is dict):
        raise InsulatorError(
            f"{path} has {', '.join(map(str, document)) or 'no keys'}. A model's YAML needs `backbone` and `head`. "
            "A study file has only a list of `models`, and a mapping of `settings` for all of them."
        )
    rows = []
    for number, item in enumerate(listed, 1):
        row = item if isinstance(item, dict) else {"model": item}
        if not isinstance(row.get("model"), str):
            raise InsulatorError(f"Entry {number} of {path} needs a model, as in `model: yolo11n.yaml`.")
        if "changes" in row:
            changes = row["changes"] or []
            row["changes"] = list(map(str, changes if isinstance(changes, list) else [changes]))
        rows.append({key: understood(key, value) for key, value in row.items()})
    return rows, {key: understood(key, value) for key, value in settings.items()}


class _UniqueKeys(yaml.SafeLoader):
    """PyYAML itself takes the last of two values."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _read_yaml(path: Path) -> Settings:
    try:
        with path.open("rb") as file:
            document = yaml.load(file, _UniqueKeys) or {}
    except yaml.YAMLError as error:
        raise InsulatorError(f"{path} is not valid YAML in UTF-8: {error}") from error
    if not isinstance(document, dict):
        raise InsulatorError(f"{path} must be a mapping of keys, such as `models:`, to values.")
    return document


def _read_pairs(pairs: Sequence[str]) -> Settings:
    try:
        parsed = list(map(parse_key_value_pair, merge_equals_args(list(pairs))))
    except (AssertionError, ValueError) as error:
        raise InsulatorError(f"Ultralytics does not take these settings: {error}") from error
    return _once_each(parsed)


def _once_each(pairs: Sequence[tuple[str, Any]]) -> Settings:
    settings: Settings = {}
    for key, value in pairs:
        if settings.setdefault(key, value) != value:
            raise InsulatorError(
                f"{key} is given twice, as {settings[key]} and as {value}. A setting holds for every model; "
                "to give one model its own, list them in a study file."
            )
    return settings


def _resolved(typed: Settings) -> Settings:
    """Checked, and with the contents of a `cfg=` file in place of its name."""
    try:
        recipe = _read_yaml(Path(checks.check_yaml(typed["cfg"], hard=True))) if typed.get("cfg") else {}
        settings = {key: value for key, value in recipe.items() if key not in _RESERVED} | typed
        settings.pop("cfg", None)
        select_device(get_cfg(overrides=dict(settings)).device or "", verbose=False)
    except Exception as error:  # The host has an error of another type for each fault.
        cause = str(error).partition("\n\n")[0]  # What follows is the help of `yolo`.
        raise InsulatorError(f"Ultralytics does not take these settings: {cause}") from error
    # A run's own args.yaml makes a good recipe, and has every key. These alone would change what is learnt.
    for key in [*typed, *(key for key in _OF_CLASSES if recipe.get(key))]:
        if key in _RESERVED:
            raise InsulatorError(f"A comparison does not take {key}=: {_RESERVED[key]}.")
    for key in ("pretrained", "distill_model"):
        if isinstance(settings.get(key), str):
            settings[key] = str(_stored_checkpoint(Path(settings[key])))
    # Left out, these would be each checkpoint's own.
    return {key: DEFAULT_CFG_DICT[key] for key in ("imgsz", "single_cls")} | settings


def deciding(settings: Settings) -> Settings:
    """The settings that trained weights depend on, alike for any two ways to write them. A file counts by contents."""
    decisive = {}
    for key, value in sorted(settings.items()):
        if key in (*OF_THE_MACHINE, *NMS_SETTINGS) or (key in DEFAULT_CFG_DICT and value == DEFAULT_CFG_DICT[key]):
            continue
        if isinstance(value, str) and Path(value).suffix and stored_at(Path(value)).is_file():
            value = f"{Path(value).name}@{sha256(stored_at(Path(value)))[:8]}"
        decisive[key] = list(value) if isinstance(value, tuple) else value
    return decisive


class Start(NamedTuple):
    """How a run began. The fields are stored in its record."""

    # The share of the checkpoint's parameters that reach the model, or of the model's if that is the smaller. An added
    # block therefore costs nothing, and a replaced backbone much. 0 without a checkpoint.
    transferred: float
    trunks: dict[str, bool]  # whether each backbone got its weights from the hub, which may change from day to day
    gentle: bool = False  # only in format 1


@dataclass(frozen=True)
class Run:
    """One seed of one entry."""

    entry: Entry
    seed: int
    folder: Path

    @property
    def weights(self) -> Path:
        """The last epoch's. best.pt is chosen on val, and would flatter itself there."""
        return self.folder / "weights/last.pt"

    @property
    def record(self) -> dict[str, Any]:
        """What it was trained on, and from which start."""
        return json.loads(_record_of(self.folder).read_bytes())

    def detections(self, split: Split, nms: NMS) -> Path:
        """Where they are stored as COCO JSON."""
        return self.folder / f"detections/{split.name}-{nms.kind}-{_hash([split.fingerprint, nms.arguments])[:8]}.json"

    def is_scored(self, split: Split) -> bool:
        return self.weights.exists() and all(self.detections(split, nms).exists() for nms in self.entry.nms)


class Study:
    """The shared `settings` and the `dataset`'s fingerprint must be those of every run in the folder."""

    def __init__(self, folder: Path, settings: dict[str, Any], dataset: str) -> None:
        self.folder = folder.resolve()
        self.settings, self.dataset = settings, dataset
        if "'" in str(self.folder):
            raise InsulatorError(f"Ultralytics cannot load checkpoints from {self.folder}, which has a ' in it.")
        if not is_free(folder) and not (folder / _MARK).exists():
            raise InsulatorError(f"{folder} is neither empty nor a study. Choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARK).touch()
        (folder / "runs").mkdir(exist_ok=True)

    @property
    def lock(self) -> FileLock:
        return _lock_of(self.folder / "runs/study")

    def runs(self, entries: Sequence[Entry], seeds: int) -> list[Run]:
        """Seeds outermost, so that a study that is cut short has treated its models alike."""
        with self.lock:
            self._refuse_mixing(entries)
        folder = self.folder / "runs"
        return [Run(one, seed, folder / f"{one.run_name}-seed{seed}") for seed in range(seeds) for one in entries]

    def share_out(self, runs: Sequence[Run], finish: Callable[[Run], None]) -> None:
        """Calls `finish` while no other process has the run: first for the free runs, then as others are let go."""
        queue = [(run, 0) for run in runs]
        for run, timeout in queue:
            try:
                held = _lock_of(run.folder).acquire(timeout)
            except Timeout:
                queue.append((run, -1))
                continue
            with held:
                self._enter(run)
                finish(run)

    def note_start(self, run: Run, start: Start) -> None:
        """Record it, unless it is unlike that of the study's other runs."""
        name, again = run.entry.name, f"Delete runs/{run.entry.run_name}-* to train it again"
        with self.lock:
            for folder, record in self._records():
                if folder == run.folder:
                    continue
                for backbone in start.trunks.keys() & record.get("trunks", {}):
                    if start.trunks[backbone] != record["trunks"][backbone]:
                        had = "did not have" if start.trunks[backbone] else "had"
                        self._refuse(
                            f"{had} the pretrained weights of {backbone}, unlike this one. Start it as they did"
                        )
                if folder.name.startswith(f"{run.entry.run_name}-seed") and "transferred" in record:
                    if abs(record["transferred"] - start.transferred) > 0.01:
                        shares = (
                            f"{record['transferred']:.0%} of its weights, and it would now get {start.transferred:.0%}"
                        )
                        self._refuse(f"gave {name} {shares}. {again}")
                    if record["gentle"] != start.gentle:
                        self._refuse(f"fine-tuned {name} gently, and a study now trains in full. {again}")
            _write_record(run, run.record | start._asdict())

    def _enter(self, run: Run) -> None:
        with self.lock:
            if not _has_trained(run.folder):
                _record_of(run.folder).unlink(missing_ok=True)
            self._refuse_mixing([run.entry])  # Another process may have begun since.
            if not _record_of(run.folder).exists():
                entry = run.entry
                record = {"format": _FORMAT, "model": entry.model, "fingerprint": entry.fingerprint, "seed": run.seed}
                record |= {"dataset": self.dataset, "settings": self.settings, "own_settings": entry.own_settings}
                _write_record(run, record | {"source_hashes": entry.source_hashes})

    def _records(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        for path in sorted(self.folder.glob("runs/*.json")):
            if _has_trained(folder := path.with_suffix("")) or _is_taken(folder):
                yield folder, json.loads(path.read_bytes())
            else:  # A typing error or Ctrl-C ended it in its first epoch, so it binds the study to nothing.
                path.unlink()

    def _refuse_mixing(self, entries: Sequence[Entry]) -> None:
        for _, record in self._records():
            if record["format"] > _FORMAT:
                self._refuse("were made by a newer insulator-plugins. Upgrade it")
            if record["dataset"] != self.dataset:
                self._refuse("had other photos, labels or classes in train or val. Give that dataset")
            old, new = record["settings"], self.settings
            if keys := [key for key in old | new if old.get(key) != new.get(key) and key not in NMS_SETTINGS]:
                self._refuse(f"had {_spelt(old, keys)}, and this command has {_spelt(new, keys)}. Repeat theirs")
            for entry in entries:
                if entry.model == record["model"] and entry.fingerprint != record["fingerprint"]:
                    self._refuse(f"were made before {entry.model} changed. Give the new model a name of its own")
                for name, digest in record.get("source_hashes", {}).items():
                    if entry.source_hashes.get(name, digest) != digest:
                        self._refuse(f"were made before the source of {name} changed. Give the new one another name")

    def _refuse(self, conflict: str) -> NoReturn:
        raise InsulatorError(f"The runs in {self.folder} {conflict}, or give another --out.")


def _spelt(settings: dict[str, Any], keys: Sequence[str]) -> str:
    return ", ".join(f"{key}={settings[key]}" if key in settings else f"the default {key}" for key in keys)


def _has_trained(folder: Path) -> bool:
    return any(folder.glob("weights/*.pt"))


def _record_of(folder: Path) -> Path:
    """Beside it, since the host removes the folder when it starts a run on several GPUs."""
    return folder.with_suffix(".json")


def _write_record(run: Run, record: dict[str, Any]) -> None:
    with staged_file(_record_of(run.folder)) as draft:
        draft.write_text(json.dumps(record, indent=1), encoding="ascii")


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"))


def _is_taken(folder: Path) -> bool:
    try:
        with _lock_of(folder).acquire(timeout=0):
            return False
    except Timeout:
        return True
