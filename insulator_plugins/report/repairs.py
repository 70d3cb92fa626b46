"""One repair for each physical defect."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.inference.results import PhotoResult
from insulator_plugins.report.findings import SEVERITIES, Assessment, Finding, Verdict, make_id
from insulator_plugins.report.poses import Sight, sight
from insulator_plugins.report.towers import Tower
from insulator_plugins.report.triangulation import Location, join, locate

_NEW_VISIT = timedelta(hours=1)  # GPS and barometer drift by metres between visits.

Findings = tuple[Finding, ...]


@dataclass(frozen=True, eq=False)
class Repair:
    """One physical defect, with the findings that show it."""

    id: str
    tower: str
    members: Findings  # With the rejected ones.
    views: Findings  # Without those, unless the whole repair is rejected. The best comes first.
    camera: Camera  # Of the best view.
    location: Location | None  # The defect's own, if its views could be triangulated.
    assessment: Assessment

    @property
    def name(self) -> str:
        return self.views[0].name

    @property
    def verdict(self) -> Verdict:
        best = self.views[0].verdict
        return "confirmed" if self.assessment.confirmed and best != "rejected" else best

    @property
    def severity(self) -> str | None:
        return self.assessment.severity

    @property
    def confidence(self) -> float | None:
        return max((view.confidence for view in self.views if view.confidence is not None), default=None)

    @property
    def note(self) -> str:
        return self.assessment.note

    @property
    def urgency(self) -> tuple[int, bool, float]:
        """Sorts the most urgent first."""
        return -(None, *SEVERITIES).index(self.severity), self.verdict != "confirmed", -(self.confidence or 1)


class RepairFinder:
    """It remembers its work, so that after a change only the changed tower's rays are joined again."""

    def __init__(self, results: Mapping[str, PhotoResult], towers: Iterable[Tower]) -> None:
        self._results = results
        self._visit_of = {photo: (tower.name, visit) for tower in towers for photo, visit in _visits(tower, results)}
        self._joined, self._repair = cache(self._join), cache(self._make_repair)

    def repairs(self, defects: Iterable[Finding], assessments: Mapping[str, Assessment]) -> dict[str, Repair]:
        settled, comparable = defaultdict(list), defaultdict(list)
        for finding in defects:
            comparable[self._visit_of[finding.photo], finding.name].append(finding)
            if finding.repair:
                settled[finding.repair].append(finding)
        groups = {id: tuple(findings) for id, findings in settled.items()}
        for findings in comparable.values():
            for id, group in self._joined(tuple(findings)):
                while id in groups:
                    id = make_id("R", id)
                groups[id] = group
        return {id: self._repair(id, group, assessments.get(id)) for id, group in groups.items()}

    def _join(self, findings: Findings) -> list[tuple[str, Findings]]:
        """Settled findings take part, since they explain rays, but no new view slips into a repair that was judged."""
        sights = self._sights(findings)
        posed = list(sights)
        joined = (
            [posed[index] for index in group if not posed[index].repair] for group in join(tuple(sights.values()))
        )
        groups = [tuple(group) for group in joined if locate([sights[finding] for finding in group])]
        taken = {finding for group in groups for finding in group}
        groups += [(finding,) for finding in findings if not finding.repair and finding not in taken]
        return [(f"R{min(group, key=self._when).id[1:]}", group) for group in groups]

    def _when(self, finding: Finding) -> tuple[bool, str, str]:
        """A repair is named after its first view, which later photos and drawn boxes do not change."""
        return finding.confidence is None, self._results[finding.photo].camera.time or "", finding.photo

    def _make_repair(self, id: str, members: Findings, assessment: Assessment | None) -> Repair:
        views = [finding for finding in members if finding.verdict != "rejected"]
        views = views or [one for one in members if assessment and one.id in assessment.rejected_with] or list(members)
        views.sort(key=lambda view: (view.verdict != "confirmed", self._is_cut(view), -(view.confidence or 1)))
        location = locate(list(self._sights(views).values()))
        tower, _ = self._visit_of[views[0].photo]
        assessment = assessment or Assessment.joined([Assessment(False, view.severity, view.note) for view in views])
        return Repair(id, tower, members, tuple(views), self._results[views[0].photo].camera, location, assessment)

    def _is_cut(self, finding: Finding) -> bool:
        photo, box = self._results[finding.photo], finding.box
        return min(box.x1, box.y1, (photo.width or 0) - box.x2, (photo.height or 0) - box.y2) <= 2

    def _sights(self, findings: Iterable[Finding]) -> dict[Finding, Sight]:
        photos = ((finding, self._results[finding.photo]) for finding in findings)
        return {
            finding: found
            for finding, photo in photos
            if (found := sight(finding.photo, photo.camera, photo.width or 1, photo.height or 1, finding.box))
        }


def _visits(tower: Tower, results: Mapping[str, PhotoResult]) -> Iterator[tuple[str, int]]:
    """Each photo with the number of its visit. Those without a time share number 0."""
    visit, last = 0, datetime.min
    for clock, photo in sorted(((results[photo].camera.time or "")[:19], photo) for photo in tower.photos):
        if clock:
            time = datetime.fromisoformat(clock)
            visit, last = visit + (time - last > _NEW_VISIT), time
        yield photo, visit
