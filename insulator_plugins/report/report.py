"""What a report says now: the model's findings with a reviewer's changes, as repairs at towers, and their counts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from insulator_plugins.inference.results import JUDGED, NOT_INSPECTED, insulator_classes
from insulator_plugins.report.findings import SEVERITIES, Finding, model_findings
from insulator_plugins.report.journal import Journal
from insulator_plugins.report.repairs import Repair, RepairFinder
from insulator_plugins.report.store import ReportFolder
from insulator_plugins.report.towers import group_photos, stored_towers


class Report:
    """Everything that the tables, the page and the work order are made from."""

    def __init__(self, folder: ReportFolder) -> None:
        self.folder, self.manifest = folder, folder.manifest
        self.results = folder.results()
        self.photos = {result.photo: result for result in self.results if result.status != "passed_over"}
        self.passed_over = [result for result in self.results if result.status == "passed_over"]
        cameras = {name: result.camera for name, result in self.photos.items()}
        self.towers = group_photos(cameras, stored_towers(folder.path))
        self.tower_of = {photo: tower.name for tower in self.towers for photo in tower.photos}
        self.model_findings: dict[str, Finding] = {}
        for result in self.results:
            self.model_findings |= {finding.id: finding for finding in model_findings(result)}
        # Version 1 recorded no list of the model's classes, so some show only in what was found.
        classes = [*self.manifest.model_classes, *(finding.name for finding in self.model_findings.values())]
        self.insulator_classes = insulator_classes(classes, self.manifest.settings.defect_classes)
        self.journal = Journal(folder.path)
        self._finder = RepairFinder(self.photos, self.towers)
        self.update()

    def update(self) -> None:
        """After the journal has grown."""
        reviewed = {id: finding for id, finding in self.journal.findings.items() if finding.photo in self.photos}
        self.findings = self.model_findings | reviewed
        self.defects = [finding for finding in self.findings.values() if self.is_defect(finding)]
        self.repairs = self._finder.repairs(self.defects)
        self.repair_of = {finding.id: repair for repair in self.repairs.values() for finding in repair.members}

    def is_defect(self, finding: Finding) -> bool:
        return finding.name not in self.insulator_classes

    @property
    def defect_classes(self) -> list[str]:
        """The model's, and those that a reviewer added."""
        return list(dict.fromkeys([*self.manifest.settings.defect_classes, *(one.name for one in self.defects)]))


@dataclass(frozen=True)
class Tally:
    photos: int
    judged: int  # By the model, or by a reviewer who marked the photo as checked.
    not_judged: int
    not_inspected: int
    checked: int
    repairs: int  # Without the rejected ones.
    confirmed: int
    unreviewed: int
    severity: str | None  # The highest.

    @property
    def status(self) -> str:
        if self.repairs:
            return "repairs"
        if not self.judged:
            return "not_judged" if self.photos else "no_photos"
        return "none_found" if self.judged == self.photos else "partly_judged"

    @property
    def headline(self) -> str:
        if not self.judged and not self.repairs:
            return "No photo could be judged, so this says nothing about defects."
        judged = f"{self.judged:,} of {counted(self.photos, 'photo')} judged."
        if not self.repairs:
            return f"{judged} No defect is listed for {'it' if self.judged == 1 else 'those'}."
        return (
            f"{judged} {counted(self.repairs, 'repair')}: {self.confirmed:,} confirmed, {self.unreviewed:,} unreviewed."
        )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def open_repairs(report: Report) -> dict[str, list[Repair]]:
    """Of each tower that has any. Rejected ones are left out."""
    by_tower = defaultdict(list)
    for repair in report.repairs.values():
        if repair.verdict != "rejected":
            by_tower[repair.tower].append(repair)
    return dict(by_tower)


def work_list(report: Report) -> list[Repair]:
    """Tower by tower, the most urgent first."""
    repairs = open_repairs(report)
    by_tower = (repairs.get(tower.name, []) for tower in report.towers)
    return [repair for own in by_tower for repair in sorted(own, key=lambda repair: (repair.urgency, repair.id))]


def tower_tallies(report: Report) -> dict[str, Tally]:
    repairs = open_repairs(report)
    return {tower.name: _tally(report, tower.photos, repairs.get(tower.name, [])) for tower in report.towers}


def total(tallies: Collection[Tally]) -> Tally:
    counts = (name for name in Tally.__annotations__ if name != "severity")
    sums = {name: sum(getattr(tally, name) for tally in tallies) for name in counts}
    return Tally(**sums, severity=_highest(tally.severity for tally in tallies))


def coverage(report: Report, photo: str) -> str:
    status = report.photos[photo].status
    if status in JUDGED or photo in report.journal.checked:
        return "judged"
    return "not_inspected" if status in NOT_INSPECTED else "not_judged"


def _tally(report: Report, photos: list[str], repairs: list[Repair]) -> Tally:
    seen = Counter(coverage(report, photo) for photo in photos)
    confirmed = sum(repair.verdict == "confirmed" for repair in repairs)
    return Tally(
        photos=len(photos),
        judged=seen["judged"],
        not_judged=seen["not_judged"],
        not_inspected=seen["not_inspected"],
        checked=len(report.journal.checked.intersection(photos)),
        repairs=len(repairs),
        confirmed=confirmed,
        unreviewed=len(repairs) - confirmed,
        severity=_highest(repair.severity for repair in repairs),
    )


def _highest(severities: Iterable[str | None]) -> str | None:
    return max(filter(None, severities), key=SEVERITIES.index, default=None)
