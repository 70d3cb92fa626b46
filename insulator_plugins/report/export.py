"""Writing every page, table and map layer of a report anew, without losing what someone wrote into them."""

import json
import math
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from insulator_plugins.files import sha256, staged_file
from insulator_plugins.report import tables
from insulator_plugins.report.maps import write_geojson, write_kmz
from insulator_plugins.report.page import PAGE, WORK_ORDER, render_page, render_work_order
from insulator_plugins.report.poses import refine_poses
from insulator_plugins.report.report import Report, counted, work_list
from insulator_plugins.report.store import ReportFolder, write_json
from insulator_plugins.report.tower_files import ListedTower, TowerList
from insulator_plugins.report.towers import ListedTowers, store_names, store_towers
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


def export_report(folder: ReportFolder, towers: TowerList | None = None) -> Export:
    """Makes the files from the folder alone. With `towers`, from `read_towers`, the report keeps that list."""
    with folder.lock:
        folder.migrate()
        if towers:
            store_towers(folder.path, towers.towers)
        report = Report(folder)
        if refine_poses(folder, [[report.photos[photo] for photo in visit] for visit in report.visits]):
            report.place_findings()
        store_names(folder.path, report.towers)
        warnings, unwritten = _replace_files(folder.path, _writers(report))
    return Export(report, warnings + (_doubts_on_the_list(report) if towers else []), unwritten)


def _doubts_on_the_list(report: Report) -> list[str]:
    doubts = []
    if unlisted := [tower for tower in report.towers if tower.grouped_by == "gps" and tower.place]:
        swapped = ListedTowers({name: ListedTower(*one.place[::-1]) for name, one in report.listed.towers.items()})
        seem_swapped = any(tower.place and swapped.at(tower.place, within=300) for tower in unlisted)
        cause = (
            "Its latitude and longitude seem swapped: name them with --tower-column y=HEADING and x=HEADING."
            if seem_swapped
            else "Is a tower missing from it?"
        )
        photos, names = sum(len(tower.photos) for tower in unlisted), ", ".join(tower.name for tower in unlisted[:5])
        more = " and others" if unlisted[5:] else ""
        doubts.append(f"The list has no tower for {counted(photos, 'photo')}, at {names}{more}. {cause}")
    distances = {one.tower: math.hypot(*one.from_tower) for one in work_list(report) if one.from_tower and one.is_far}
    for name, metres in list(distances.items())[:10]:
        doubts.append(f"A repair at {name} is {metres:.0f} m from its listed position. Is the list missing a tower?")
    return doubts


def _writers(report: Report) -> dict[str, Writer]:
    """For each file's name, the function that fills it."""
    repairs = list(tables.repair_rows(report))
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
