"""`insulator prepare`: read, group, split, write."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from insulator_plugins.datasets.classes import check_renames, unify_classes
from insulator_plugins.datasets.contact_sheet import CONTACT_SHEET, draw_contact_sheet
from insulator_plugins.datasets.copies import group_copies
from insulator_plugins.datasets.reading.source import read_source
from insulator_plugins.datasets.samples import DATA_YAML, Remarks, Sample, Splits
from insulator_plugins.datasets.splitting import Shares, split_groups
from insulator_plugins.datasets.tile_samples import with_tiles
from insulator_plugins.datasets.writing import name_files, write_data_yaml, write_split
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import require_empty_folder, staged_folder
from insulator_plugins.terminal import printable

REPORT = "report.json"


@dataclass(frozen=True)
class Options:
    """What the user asks of a dataset, whatever it is made from."""

    shares: Shares | None = None  # Of a new split.
    keep_split: bool = False
    renames: Mapping[str, str] = field(default_factory=dict)
    tile_size: int | None = None


@dataclass(frozen=True)
class Prepared:
    folder: Path
    names: list[str]
    splits: Splits
    copies: list[list[Sample]]  # The groups of more than one photo.
    split_account: str
    remarks: Remarks


def prepare(
    source: Path,
    out: Path,
    *,
    shares: Shares | None = None,
    keep_split: bool = False,
    renames: Mapping[str, str] | None = None,
    skip_invalid: bool = False,
    class_order: Sequence[str] = (),
    tile_size: int | None = None,
) -> Prepared:
    """Turns the labelled photos under `source` into a dataset in `out`, for Ultralytics and MMDetection."""
    if out.resolve().is_relative_to(source.resolve()):
        raise InsulatorError(f"{out} lies inside {source}, which is never changed. Choose a folder outside it.")
    require_empty_folder(out)

    remarks = Remarks(source.resolve())
    samples, declared = read_source(remarks)
    if remarks.problems and not (skip_invalid and samples):
        raise InsulatorError(_list_problems(remarks, can_skip=bool(samples)))
    options = Options(shares, keep_split, renames or {}, tile_size)
    return prepare_samples(samples, out, remarks, options, [*class_order, *declared])


def prepare_samples(
    samples: list[Sample], out: Path, remarks: Remarks, options: Options, class_order: Sequence[str] = ()
) -> Prepared:
    """Splits ready samples and writes them to `out`. They start from `measure_photo`, and may be crops."""
    check_renames(options.renames, samples, class_order)
    samples, names = unify_classes(samples, class_order, options.renames, remarks)
    if not names:
        raise InsulatorError(f"The labels in {remarks.source} hold no usable box.")

    groups = group_copies(samples)
    splits, account = split_groups(groups, options.shares, options.keep_split, remarks)
    if options.tile_size:  # After the split, so that no photo's tiles can leak across it.
        splits = with_tiles(splits, options.tile_size, remarks)
    prepared = Prepared(out, names, splits, [group for group in groups if len(group) > 1], account, remarks)
    _write(prepared)
    return prepared


def _list_problems(remarks: Remarks, can_skip: bool) -> str:
    lines = [printable(f"  {file}: {cause}") for file, cause in remarks.problems]
    advice = "Correct them, or add --skip-invalid to go on without those items." if can_skip else ""
    return "\n".join([f"Problems in {remarks.source}:", *lines, f"{len(lines):,} in all. {advice}".strip()])


def _write(prepared: Prepared) -> None:
    remarks = prepared.remarks
    origins = {}
    with staged_folder(prepared.folder.resolve(), last=DATA_YAML) as folder:
        for split, samples in prepared.splits.items():
            files = name_files(samples)
            write_split(folder, split, files, prepared.names)
            for file_name, sample in files.items():
                origins[f"images/{split}/{file_name}"] = remarks.name(sample.path)
                if file_name != sample.file_name.name:
                    remarks.note(sample.path, "shares its name with another photo, so it gets a number")
        draw_contact_sheet(prepared.splits, prepared.names).save(folder / CONTACT_SHEET, quality=85)
        report = {
            "split": prepared.split_account,
            "skipped": [problem._asdict() for problem in remarks.problems],
            "notes": [note._asdict() for note in remarks.notes],
            "copies": [[remarks.name(sample.path) for sample in group] for group in prepared.copies],
            "photos": origins,
        }
        (folder / REPORT).write_text(json.dumps(report, indent=1), encoding="ascii")
        write_data_yaml(folder, prepared.splits, prepared.names)
