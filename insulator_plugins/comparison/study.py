"""A study's folder: which runs it holds, what they were trained on, and which process has taken which."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock, Timeout

from insulator_plugins.comparison.models import Model
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import is_free, staged_file

_MARK = ".insulator-study"
_FORMAT = 1


@dataclass(frozen=True)
class Run:
    model: Model
    seed: int
    folder: Path

    @property
    def weights(self) -> Path:
        """The last epoch's. best.pt is chosen on val, and would flatter itself there."""
        return self.folder / "weights/last.pt"


class Study:
    """`settings` and the `dataset`'s fingerprint must be those of every run in the folder."""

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
        """A new one each time: a study is pickled for the workers of a run on several GPUs."""
        return _lock_of(self.folder / "runs/study")

    def runs(self, models: Sequence[Model], seeds: int) -> list[Run]:
        """Seeds outermost, so that a study that is cut short has treated its models alike."""
        with self.lock:
            self._refuse_mixing(models)
        folder = self.folder / "runs"
        return [Run(one, seed, folder / f"{one.folder_name}-seed{seed}") for seed in range(seeds) for one in models]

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

    def note_trunks(self, run: Run, pretrained: dict[str, bool]) -> None:
        """By default a trunk takes its weights from the hub if it can, which may change from one day to the next."""
        with self.lock:
            for record in self._records():
                for name in pretrained.keys() & record.get("trunks", {}):
                    if pretrained[name] != record["trunks"][name]:
                        had = "did not have" if pretrained[name] else "had"
                        self._refuse(f"{had} the pretrained weights of {name}, unlike this one. Start it as they did")
            self._write_record(run, trunks=pretrained)

    def _enter(self, run: Run) -> None:
        with self.lock:
            if not _has_trained(run.folder):
                _record_of(run.folder).unlink(missing_ok=True)
            self._refuse_mixing([run.model])  # Another process may have begun since.
            if not _record_of(run.folder).exists():
                self._write_record(run)

    def _write_record(self, run: Run, **more: Any) -> None:
        record = {"format": _FORMAT, "model": run.model.source, "fingerprint": run.model.fingerprint}
        record |= {"seed": run.seed, "dataset": self.dataset, "settings": self.settings, **more}
        with staged_file(_record_of(run.folder)) as draft:
            draft.write_text(json.dumps(record, indent=1), encoding="ascii")

    def _records(self) -> Iterator[dict[str, Any]]:
        for path in sorted(self.folder.glob("runs/*.json")):
            if _has_trained(folder := path.with_suffix("")) or _is_taken(folder):
                yield json.loads(path.read_bytes())
            else:  # A typing error or Ctrl-C ended it in its first epoch, so it binds the study to nothing.
                path.unlink()

    def _refuse_mixing(self, models: Sequence[Model]) -> None:
        for record in self._records():
            if record["format"] > _FORMAT:
                self._refuse("were made by a newer insulator-plugins. Upgrade it")
            if record["dataset"] != self.dataset:
                self._refuse("had other photos, labels or classes in train or val. Give that dataset")
            old, new = record["settings"], self.settings
            if keys := [key for key in old | new if old.get(key) != new.get(key)]:
                self._refuse(f"had {_spelt(old, keys)}, and this command has {_spelt(new, keys)}. Repeat theirs")
            for model in models:
                if model.source == record["model"] and model.fingerprint != record["fingerprint"]:
                    self._refuse(f"were made before {model.source} changed. Give the new model a name of its own")

    def _refuse(self, conflict: str) -> NoReturn:
        raise InsulatorError(f"The runs in {self.folder} {conflict}, or give another --out.")


def _spelt(settings: dict[str, Any], keys: Sequence[str]) -> str:
    return ", ".join(f"{key}={settings[key]}" if key in settings else f"the default {key}" for key in keys)


def _has_trained(folder: Path) -> bool:
    return any(folder.glob("weights/*.pt"))


def _record_of(folder: Path) -> Path:
    """Beside it, since the host removes the folder when it starts a run on several GPUs."""
    return folder.with_suffix(".json")


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"))


def _is_taken(folder: Path) -> bool:
    try:
        with _lock_of(folder).acquire(timeout=0):
            return False
    except Timeout:
        return True
