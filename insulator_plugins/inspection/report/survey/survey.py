"""Everything that the tables, the page and the work order are made from."""

import json
from pathlib import Path

from insulator_plugins.errors import InsulatorError
from insulator_plugins.imaging.earth import Place
from insulator_plugins.inspection.report.folder import PICTURES, ReportFolder, write_json
from insulator_plugins.inspection.report.survey.journal import Journal
from insulator_plugins.inspection.report.survey.marks import Mark, model_marks
from insulator_plugins.inspection.report.survey.repairs import RepairFinder
from insulator_plugins.inspection.towers.grouping import group_photos

TOWER_LIST = "towers.json"


class Survey:
    def __init__(self, report: ReportFolder) -> None:
        self.report, self.manifest = report, report.manifest
        results = report.results()
        self.photos = {result.photo: result for result in results if result.status != "passed_over"}
        self.passed_over = [result for result in results if result.status == "passed_over"]
        cameras = {name: result.camera for name, result in self.photos.items()}
        self.towers = group_photos(cameras, _stored_towers(report.path))
        self.tower_of = {photo: tower.name for tower in self.towers for photo in tower.photos}
        found = dict.fromkeys(insulator.name for result in results for insulator in result.insulators)
        others = [name for name in self.manifest.model_classes if name not in self.manifest.settings.defect_classes]
        self.insulator_classes = list(found) or others
        self.journal = Journal(report.path)
        self.model_marks = {mark.id: mark for result in results for mark in model_marks(result)}
        self._finder = RepairFinder(self.photos, self.towers)
        self.update()

    def update(self) -> None:
        """After the journal has grown."""
        reviewed = {id: mark for id, mark in self.journal.marks.items() if mark.photo in self.photos}
        self.marks = self.model_marks | reviewed
        self.defects = [mark for mark in self.marks.values() if self.is_defect(mark)]
        self.repairs = self._finder.repairs(self.defects)
        self.repair_of = {mark.id: repair for repair in self.repairs.values() for mark in repair.members}

    def is_defect(self, mark: Mark) -> bool:
        return mark.name not in self.insulator_classes

    @property
    def defect_classes(self) -> list[str]:
        """The model's, and those that a reviewer added."""
        return list(dict.fromkeys([*self.manifest.settings.defect_classes, *(mark.name for mark in self.defects)]))

    def picture(self, name: str | None) -> Path | None:
        """A preview or crop. A report may come from anyone, so a name or link that leads elsewhere gives None."""
        path = (self.report.path / (name or "")).resolve()
        is_ours = path.parent == self.report.path.resolve() / PICTURES and path.suffix == ".jpg"
        return path if is_ours and path.is_file() else None


def store_towers(report: Path, towers: dict[str, Place]) -> None:
    write_json(report / TOWER_LIST, towers)


def _stored_towers(report: Path) -> dict[str, Place]:
    try:
        return {name: Place(*place) for name, place in json.loads((report / TOWER_LIST).read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (AttributeError, TypeError, ValueError) as error:
        raise InsulatorError(f"{report / TOWER_LIST} is damaged. Give --towers again, or remove it.") from error
