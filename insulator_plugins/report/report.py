"""What a report says now: the model's findings with a reviewer's changes, as repairs at towers, and their counts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from insulator_plugins.inference.quality import photo_status
from insulator_plugins.inference.results import JUDGED, NOT_INSPECTED, Status, insulator_classes
from insulator_plugins.report.findings import SEVERITIES, Finding, model_findings
from insulator_plugins.report.flight import HIDDEN, VIDEO
from insulator_plugins.report.journal import Journal
from insulator_plugins.report.poses import camera_poses
from insulator_plugins.report.repairs import Repair, RepairFinder, by_string
from insulator_plugins.report.store import ReportFolder
from insulator_plugins.report.towers import group_photos, group_visits, stored_names, stored_towers, with_moved_photos


class Report:
    """Everything that the tables, the page and the work order are made from."""

    def __init__(self, folder: ReportFolder) -> None:
        self.folder, self.manifest = folder, folder.manifest
        self.results = folder.results()
        self.photos = {result.photo: result for result in self.results if result.status != "passed_over"}
        self.passed_over = [result for result in self.results if result.status == "passed_over"]
        self._cameras = {name: result.camera for name, result in self.photos.items()}
        self.model_findings: dict[str, Finding] = {}
        for result in self.results:
            self.model_findings |= {finding.id: finding for finding in model_findings(result, folder.origin(result))}
        # Version 1 recorded no list of the model's classes, so some show only in what was found.
        classes = [*self.manifest.model_classes, *(finding.name for finding in self.model_findings.values())]
        self.insulator_classes = insulator_classes(classes, self.manifest.settings.defect_classes)
        self.journal = Journal(folder.path, {folder.origin(result).photo: result.photo for result in self.results})
        self.listed = stored_towers(folder.path)
        self.visits = group_visits(self._cameras, self.listed)
        self.place_findings()

    def place_findings(self) -> None:
        """After the stored poses have changed. Photos follow the model's findings, so that no verdict moves them."""
        poses = camera_poses(self.folder, self.photos.values())
        self._finder = RepairFinder(self.photos, poses, self.visits, self.listed)
        subjects = self._finder.subjects(filter(self.is_defect, self.model_findings.values()))
        self._grouped = group_photos(self._cameras, self.listed, subjects, stored_names(self.folder.path))
        self._moved: dict[str, str] | None = None
        self.update()

    def update(self) -> None:
        """After the journal has grown."""
        if self._moved != self.journal.towers:
            self._moved = dict(self.journal.towers)
            self.towers = with_moved_photos(self._grouped, self._moved, self._cameras)
            self.tower_of = {photo: tower.name for tower in self.towers for photo in tower.photos}
        reviewed = {id: finding for id, finding in self.journal.findings.items() if finding.photo in self.photos}
        self.findings = self.model_findings | reviewed
        self.defects = [finding for finding in self.findings.values() if self.is_defect(finding)]
        self.repairs = self._finder.repairs(self.defects, self.journal.assessments, self.tower_of, self.journal.towers)
        self.repair_of = {finding.id: repair for repair in self.repairs.values() for finding in repair.members}
        self._withdrawn = defaultdict(set)  # By photo: the model's boxes that are rejected, or of the other kind now.
        for id in reviewed.keys() & self.model_findings.keys():
            was, now = self.model_findings[id], reviewed[id]
            if now.verdict == "rejected" or self.is_defect(now) != self.is_defect(was):
                self._withdrawn[now.photo].add((was.name, was.box))

    def status(self, photo: str) -> Status:
        """The status that the photo would have got without the boxes that a reviewer withdrew."""
        result = self.photos[photo]
        if not (withdrawn := self._withdrawn.get(photo)):
            return result.status
        kinds = (result.insulators, result.defects)
        return photo_status(*([one for one in found if (one.name, one.box) not in withdrawn] for found in kinds))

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
    """Tower by tower and string by string, the most urgent first."""
    return [repair for strings in damaged_strings(report).values() for string in strings for repair in string]


def damaged_strings(report: Report) -> dict[str, list[list[Repair]]]:
    """For each tower that has repairs, those of each string. The most urgent come first."""
    repairs = open_repairs(report)
    names = (tower.name for tower in report.towers if tower.name in repairs)
    return {name: by_string(sorted(repairs[name], key=lambda one: (one.urgency, one.id))) for name in names}


def tower_tallies(report: Report) -> dict[str, Tally]:
    repairs = open_repairs(report)
    return {tower.name: _tally(report, tower.photos, repairs.get(tower.name, [])) for tower in report.towers}


def total(tallies: Collection[Tally]) -> Tally:
    counts = (name for name in Tally.__annotations__ if name != "severity")
    sums = {name: sum(getattr(tally, name) for tally in tallies) for name in counts}
    return Tally(**sums, severity=_highest(tally.severity for tally in tallies))


def headline(report: Report) -> str:
    """The report in a few sentences, with all that it says nothing about."""
    return " ".join([total(tower_tallies(report).values()).headline, *gaps(report)])


def gaps(report: Report) -> list[str]:
    """A sentence on each kind of thing that was not inspected, besides photos that could not be judged."""
    sentences = []
    listed = [tower for tower in report.towers if tower.grouped_by == "list"]
    if missed := sum(not tower.photos for tower in listed):
        sentences.append(f"No photo shows {missed:,} of {counted(len(listed), 'listed tower')}.")
    causes = Counter(result.problem for result in report.passed_over)
    for cause, noun in ((VIDEO, "video"), (HIDDEN, "hidden item")):
        if count := causes[cause]:
            sentences.append(f"{counted(count, noun)} {'was' if count == 1 else 'were'} passed over, not inspected.")
    return sentences


def coverage(report: Report, photo: str) -> str:
    status = report.status(photo)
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
