"""Every page, table and map layer of a report, from its folder alone."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from insulator_plugins.inspection.report import rows
from insulator_plugins.inspection.report.folder import ReportFolder
from insulator_plugins.inspection.report.geojson import write_geojson
from insulator_plugins.inspection.report.kmz import write_kmz
from insulator_plugins.inspection.report.page import PAGE, WORK_ORDER, render_page, render_work_order
from insulator_plugins.inspection.report.publishing import publish
from insulator_plugins.inspection.report.survey.survey import Survey, store_towers
from insulator_plugins.inspection.report.survey.tally import counted, work_list
from insulator_plugins.inspection.towers.grouping import MAX_DISTANCE
from insulator_plugins.inspection.towers.tower_file import read_towers
from insulator_plugins.spreadsheets import write_csv

_TABLES = ("repairs", "towers", "defects", "photos")
DOWNLOADS = (*(f"{table}.{suffix}" for table in _TABLES for suffix in ("csv", "geojson")), "repairs.kmz")


def write_outputs(report: ReportFolder, towers: Path | None = None) -> list[str]:
    """Returns what the user must be told. The report keeps `towers` for later runs."""
    with report.lock:
        if towers:
            store_towers(report.path, read_towers(towers))
        survey = Survey(report)
        repairs = [rows.repair_row(repair) for repair in work_list(survey)]
        tables = {
            "repairs": (rows.REPAIR_COLUMNS, repairs),
            "towers": (rows.TOWER_COLUMNS, list(rows.tower_rows(survey))),
            "defects": (rows.DEFECT_COLUMNS, list(rows.defect_rows(survey))),
            "photos": (rows.PHOTO_COLUMNS, list(rows.photo_rows(survey))),
        }
        writers: dict[str, Callable[[Path], object]] = {
            PAGE: lambda path: path.write_bytes(render_page(survey)),
            WORK_ORDER: lambda path: path.write_bytes(render_work_order(survey)),
        }
        for name, (columns, table) in tables.items():
            writers[f"{name}.csv"] = partial(write_csv, columns, table)
            writers[f"{name}.geojson"] = partial(write_geojson, table)
        writers["repairs.kmz"] = partial(write_kmz, survey, repairs)
        return publish(report, writers) + (_far_from_listed(survey) if towers else [])


def _far_from_listed(survey: Survey) -> list[str]:
    far = sum(len(tower.photos) for tower in survey.towers if tower.grouped_by == "gps")
    advice = "Is a tower missing, or are latitude and longitude swapped?"
    return [f"No listed tower is within {MAX_DISTANCE} m of {counted(far, 'photo')}. {advice}"] if far else []
