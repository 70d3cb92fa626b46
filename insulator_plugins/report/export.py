"""Writing every page, table and map layer of a report anew, without losing what someone wrote into them."""

import json
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from insulator_plugins.files import sha256, staged_file
from insulator_plugins.imaging.earth import Place
from insulator_plugins.report import tables
from insulator_plugins.report.maps import write_geojson, write_kmz
from insulator_plugins.report.page import PAGE, WORK_ORDER, render_page, render_work_order
from insulator_plugins.report.report import Report, counted, work_list
from insulator_plugins.report.store import ReportFolder, write_json
from insulator_plugins.report.towers import MAX_DISTANCE, store_towers
from insulator_plugins.spreadsheets import write_csv

_TABLES = ("repairs", "towers", "defects", "strings", "photos")
DOWNLOADS = (*(f"{table}.{suffix}" for table in _TABLES for suffix in ("csv", "geojson")), "repairs.kmz")

KEPT = "kept"  # The folder for copies of what would otherwise be lost.

_CHECKSUMS = "written.json"

Writer = Callable[[Path], object]


class Export(NamedTuple):
    report: Report  # What the files were made from.
    warnings: list[str]  # What the user must be told.
    unwritten: list[str]  # A sentence on each file that stays out of date.


def export_report(folder: ReportFolder, towers: dict[str, Place] | None = None) -> Export:
    """Makes the files from the folder alone. With `towers`, from `read_towers`, the report keeps that list."""
    with folder.lock:
        folder.migrate()
        if towers:
            store_towers(folder.path, towers)
        report = Report(folder)
        warnings, unwritten = _replace_files(folder.path, _writers(report))
    far = sum(len(tower.photos) for tower in report.towers if tower.grouped_by == "gps")
    if towers and far:
        advice = "Is a tower missing, or are latitude and longitude swapped?"
        warnings.append(f"No listed tower is within {MAX_DISTANCE} m of {counted(far, 'photo')}. {advice}")
    return Export(report, warnings, unwritten)


def _writers(report: Report) -> dict[str, Writer]:
    """For each file's name, the function that fills it."""
    repairs = [tables.repair_row(repair) for repair in work_list(report)]
    contents = {
        "repairs": (tables.REPAIR_COLUMNS, repairs),
        "towers": (tables.TOWER_COLUMNS, list(tables.tower_rows(report))),
        "defects": (tables.DEFECT_COLUMNS, list(tables.defect_rows(report))),
        "strings": (tables.STRING_COLUMNS, list(tables.string_rows(report))),
        "photos": (tables.PHOTO_COLUMNS, list(tables.photo_rows(report))),
    }
    writers: dict[str, Writer] = {
        PAGE: lambda path: path.write_bytes(render_page(report)),
        WORK_ORDER: lambda path: path.write_bytes(render_work_order(report)),
    }
    for name, (columns, rows) in contents.items():
        writers[f"{name}.csv"] = partial(write_csv, columns, rows)
        writers[f"{name}.geojson"] = partial(write_geojson, rows)
    writers["repairs.kmz"] = partial(write_kmz, report, repairs)
    return writers


def _replace_files(folder: Path, writers: Mapping[str, Writer]) -> tuple[list[str], list[str]]:
    """Each file appears whole or not at all: half a table would look like fewer defects. See `Export`."""
    checksums: dict[str, str] = {}
    with suppress(FileNotFoundError, TypeError, ValueError):
        checksums = dict(json.loads((folder / _CHECKSUMS).read_bytes()))
    warnings, unwritten = [], []
    try:
        for name, write in writers.items():
            target = folder / name
            try:
                with staged_file(target) as draft:
                    write(draft)
                    checksum = sha256(draft)
                    if target.is_file() and target.suffix != ".html":
                        warnings += _keep_if_edited(target, checksums.get(name), checksum)
                checksums[name] = checksum
            except (PermissionError, IsADirectoryError) as error:
                advice = "If it is open in Excel or another program, close it."
                unwritten.append(f"{target} is out of date ({error.strerror or error}). {advice}")
    finally:
        write_json(folder / _CHECKSUMS, checksums, indent=1)
    return warnings, unwritten


def _keep_if_edited(file: Path, as_written: str | None, coming: str) -> list[str]:
    """Without a checksum from when it was written, as in a version 1 report, any file may hold notes."""
    checksum = sha256(file)
    if checksum in (as_written, coming):
        return []
    copy = file.parent / KEPT / f"{file.stem}-{checksum[:8]}{file.suffix}"
    with staged_file(copy) as draft:
        shutil.copyfile(file, draft)
    cause = "was edited" if as_written else "may have been edited"
    return [f"{file.name} {cause}, so it is kept as {copy}. Notes made in `insulator review` stay in the tables."]
