"""Counts for a tower or a whole report, and the sentence that they allow."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from insulator_plugins.inspection.report.results import JUDGED, NOT_INSPECTED
from insulator_plugins.inspection.report.survey.marks import SEVERITIES
from insulator_plugins.inspection.report.survey.repairs import Repair
from insulator_plugins.inspection.report.survey.survey import Survey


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


def open_repairs(survey: Survey) -> dict[str, list[Repair]]:
    """Of each tower that has any. Rejected ones are left out."""
    by_tower = defaultdict(list)
    for repair in survey.repairs.values():
        if repair.verdict != "rejected":
            by_tower[repair.tower].append(repair)
    return dict(by_tower)


def work_list(survey: Survey) -> list[Repair]:
    """Tower by tower, the most urgent first."""
    repairs = open_repairs(survey)
    by_tower = (repairs.get(tower.name, []) for tower in survey.towers)
    return [repair for own in by_tower for repair in sorted(own, key=lambda repair: (repair.urgency, repair.id))]


def tower_tallies(survey: Survey) -> dict[str, Tally]:
    repairs = open_repairs(survey)
    return {tower.name: _tally(survey, tower.photos, repairs.get(tower.name, [])) for tower in survey.towers}


def total(tallies: Collection[Tally]) -> Tally:
    counts = (name for name in Tally.__annotations__ if name != "severity")
    sums = {name: sum(getattr(tally, name) for tally in tallies) for name in counts}
    return Tally(**sums, severity=_highest(tally.severity for tally in tallies))


def coverage(survey: Survey, photo: str) -> str:
    status = survey.photos[photo].status
    if status in JUDGED or photo in survey.journal.checked:
        return "judged"
    return "not_inspected" if status in NOT_INSPECTED else "not_judged"


def _tally(survey: Survey, photos: list[str], repairs: list[Repair]) -> Tally:
    seen = Counter(coverage(survey, photo) for photo in photos)
    confirmed = sum(repair.verdict == "confirmed" for repair in repairs)
    return Tally(
        photos=len(photos),
        judged=seen["judged"],
        not_judged=seen["not_judged"],
        not_inspected=seen["not_inspected"],
        checked=len(survey.journal.checked.intersection(photos)),
        repairs=len(repairs),
        confirmed=confirmed,
        unreviewed=len(repairs) - confirmed,
        severity=_highest(repair.severity for repair in repairs),
    )


def _highest(severities: Iterable[str | None]) -> str | None:
    return max(filter(None, severities), key=SEVERITIES.index, default=None)
