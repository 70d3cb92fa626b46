"""`insulator prepare`: read, group, split, write."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from insulator_plugins.datasets.classes import check_renames, unify_classes
from insulator_plugins.datasets.contact_sheet import CONTACT_SHEET, draw_contact_sheet
from insulator_plugins.datasets.grouping import Group, group_copies, group_scenes
from insulator_plugins.datasets.outlines import oriented_box
from insulator_plugins.datasets.reading.source import read_source
from insulator_plugins.datasets.samples import DATA_YAML, REPORT, Remarks, Sample, Splits, Task
from insulator_plugins.datasets.splitting import Shares, split_groups
from insulator_plugins.datasets.tile_samples import with_tiles
from insulator_plugins.datasets.writing import name_files, write_data_yaml, write_split
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import require_empty_folder, staged_folder
from insulator_plugins.terminal import printable


@dataclass(frozen=True)
class Options:
    """What the user asks of a dataset, whatever it is made from."""

    shares: Shares | None = None  # Of a new split.
    keep_split: bool = False
    renames: Mapping[str, str] = field(default_factory=dict)
    tile_size: int | None = None
    task: Task = Task.DETECT


@dataclass(frozen=True)
class Prepared:
    folder: Path
    names: list[str]
    splits: Splits
    split_account: str
    remarks: Remarks
    copies: list[Group] = field(default_factory=list)  # The photos that are there more than once.
    scenes: list[Group] = field(default_factory=list)  # The groups that hold different photos.
    task: Task = Task.DETECT


def prepare(source: Path, out: Path, options: Options | None = None, *, skip_invalid: bool = False) -> Prepared:
    """Turns the labelled photos under `source` into a dataset in `out`, for Ultralytics and MMDetection."""
    if out.resolve().is_relative_to(source.resolve()):
        raise InsulatorError(f"{out} lies inside {source}, which is never changed. Choose a folder outside it.")
    require_empty_folder(out)

    remarks = Remarks(source.resolve())
    samples, class_order = read_source(remarks)
    if remarks.problems and not (skip_invalid and samples):
        raise InsulatorError(_list_problems(remarks, can_skip=bool(samples)))
    return prepare_samples(samples, out, remarks, options or Options(), class_order)


def prepare_samples(
    samples: list[Sample],
    out: Path,
    remarks: Remarks,
    options: Options,
    class_order: Sequence[str] = (),
    kept_classes: Sequence[str] = (),
) -> Prepared:
    """Splits ready samples and writes them to `out`. They start from `measure_photo`, and may be crops.

    `kept_classes` are named in the dataset even if they have no box.
    """
    check_renames(options.renames, samples, class_order)
    samples, names = unify_classes(samples, class_order, options.renames, remarks, kept_classes)
    if not any(sample.boxes for sample in samples):
        raise InsulatorError(f"The labels in {remarks.source} hold no usable box.")

    copies = group_copies(samples)
    groups = group_scenes(copies)
    splits, account = split_groups(groups, options.shares, options.keep_split, remarks)
    if options.tile_size:  # After the split, so that no photo's tiles can leak across it.
        splits = with_tiles(splits, options.tile_size, remarks)
    if options.task is Task.OBB:
        splits = {split: [_with_oriented_boxes(s, remarks) for s in part] for split, part in splits.items()}

    copy_count = {group[0].path: len(group) for group in copies}
    scenes = [group for group in groups if len(group) > copy_count[group[0].path]]
    repeated = [group for group in copies if len({sample.path for sample in group}) > 1]
    prepared = Prepared(out, names, splits, account, remarks, repeated, scenes, options.task)
    write_dataset(prepared)
    return prepared


def _with_oriented_boxes(sample: Sample, remarks: Remarks) -> Sample:
    if not all(box.outline for box in sample.boxes):
        remarks.note(sample.path, "a box is upright in the source, and stays so")
    return replace(sample, boxes=tuple(oriented_box(box, sample.width, sample.height) for box in sample.boxes))


def _list_problems(remarks: Remarks, can_skip: bool) -> str:
    lines = [printable(f"  {file}: {cause}") for file, cause in remarks.problems]
    advice = "Correct them, or add --skip-invalid to go on without those items." if can_skip else ""
    return "\n".join([f"Problems in {remarks.source}:", *lines, f"{len(lines):,} in all. {advice}".strip()])


def write_dataset(prepared: Prepared, extra_files: Mapping[str, str] | None = None) -> None:
    """All of it or nothing. `extra_files` holds texts by their file names."""
    remarks = prepared.remarks
    origins = {}
    with staged_folder(prepared.folder.resolve(), last=DATA_YAML) as folder:
        for split, samples in prepared.splits.items():
            files = name_files(samples)
            write_split(folder, split, files, prepared.names, prepared.task)
            for file_name, sample in files.items():
                origins[f"images/{split}/{file_name}"] = remarks.name(sample.path)
                if file_name != sample.file_name.name:
                    remarks.note(sample.path, "its name is taken by another photo or is too long, so it gets another")
                if sample.is_deep:
                    remarks.note(sample.path, "has more than 8 bits a channel, and is saved with 8")
        draw_contact_sheet(prepared.splits, prepared.names).save(folder / CONTACT_SHEET, quality=85)
        report = {
            "split": prepared.split_account,
            "skipped": [problem._asdict() for problem in remarks.problems],
            "notes": [note._asdict() for note in remarks.notes],
            "copies": [_photo_names(group, remarks) for group in prepared.copies],
            "scenes": [_photo_names(group, remarks) for group in prepared.scenes],
            "photos": origins,
        }
        (folder / REPORT).write_text(json.dumps(report, indent=1), encoding="ascii")
        for name, text in (extra_files or {}).items():
            (folder / name).write_text(text, encoding="utf-8")
        write_data_yaml(folder, prepared.splits, prepared.names)


def _photo_names(group: Group, remarks: Remarks) -> list[str]:
    return sorted({remarks.name(sample.path) for sample in group})
