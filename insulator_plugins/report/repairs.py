"""One repair for each physical defect: its views, its tower, its string and its disc."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from scipy.cluster.hierarchy import DisjointSet

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.imaging.earth import Place
from insulator_plugins.imaging.pose import Pose
from insulator_plugins.imaging.rectangles import Rect
from insulator_plugins.inference.results import PhotoResult
from insulator_plugins.report.findings import SEVERITIES, Assessment, Finding, Verdict, make_id
from insulator_plugins.report.towers import ON_A_TOWER, ListedTowers
from insulator_plugins.report.triangulation import Location, Sight, join, locate, rests_on_one_crossing, sight

_LONGEST_STRING = 6  # Metres between two defects that one string's box can vouch for.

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
    is_counted: bool  # Whether most views that count the string's discs agree with the best on `disc` and `discs`.
    from_tower: tuple[float, float] | None  # Metres east and north of its tower's listed position.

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
    def is_far(self) -> bool:
        """Whether it is too far from its listed tower to be on it, unless the list is rough."""
        return self.from_tower is not None and math.hypot(*self.from_tower) > ON_A_TOWER

    @property
    def urgency(self) -> tuple[int, bool, float]:
        """Sorts the most urgent first."""
        return -(None, *SEVERITIES).index(self.severity), self.verdict != "confirmed", -(self.confidence or 1)


class RepairFinder:
    """It remembers its work, so that after a change only that visit's views are joined again."""

    def __init__(
        self,
        results: Mapping[str, PhotoResult],
        poses: Mapping[str, Pose],
        visits: Sequence[Sequence[str]],
        listed: ListedTowers,
    ) -> None:
        self._results, self._poses, self._listed = results, poses, listed
        self._visits, self._visit_of = visits, {photo: number for number, own in enumerate(visits) for photo in own}
        self._joined, self._repair, self._sight = cache(self._join), cache(self._make_repair), cache(self._make_sight)
        self._location, self._views, self._listed_at = cache(self._locate), cache(self._rank_views), cache(listed.at)

    def subjects(self, defects: Iterable[Finding]) -> dict[str, Place]:
        """For each photo that shows a defect with a position, the nearest such position."""
        found = []
        for group in self._groups(defects):
            if location := self._location(group):
                for photo in (finding.photo for finding in group):
                    found.append((math.hypot(*self._poses[photo].place.offset_to(location.place)), photo, location))
        return {photo: location.place for _, photo, location in sorted(found, key=lambda row: -row[0])}

    def repairs(
        self,
        defects: Sequence[Finding],
        assessments: Mapping[str, Assessment],
        tower_of: Mapping[str, str],
        moved: Mapping[str, str],
    ) -> dict[str, Repair]:
        """By their ids. `moved` has the towers that a reviewer chose for photos, which nothing overrules."""

        def tower(group: Findings) -> str:
            location = self._location(group)
            return (location and self._listed_at(location.place)) or tower_of[min(group, key=self._when).photo]

        groups = defaultdict(list)
        for finding in defects:
            if finding.repair:
                groups[finding.repair].append(finding)
        for group in self._groups(defects):
            # Settled findings take part, since they explain others, but no new view slips into a judged repair.
            by_tower, own = defaultdict(list), tower(group)
            for finding in group:
                if not finding.repair:
                    by_tower[moved.get(finding.photo, own)].append(finding)
            for part in by_tower.values():
                id = f"R{min(part, key=self._when).id[1:]}"
                while id in groups:
                    id = make_id("R", id)
                groups[id] = part
        repairs = {}
        for id, members in groups.items():
            views = self._views(tuple(members), assessments.get(id))
            chosen = next((moved[view.photo] for view in views if view.photo in moved), None)
            repairs[id] = self._repair(id, chosen or tower(views), tuple(members), views, assessments.get(id))
        return repairs

    def _groups(self, defects: Iterable[Finding]) -> list[Findings]:
        comparable = defaultdict(list)
        for finding in defects:
            comparable[self._visit_of.get(finding.photo, finding.photo), finding.name].append(finding)
        return [group for findings in comparable.values() for group in self._joined(tuple(findings))]

    def _join(self, findings: Findings) -> list[Findings]:
        posed = [finding for finding in findings if finding.photo in self._poses]
        joined = (tuple(posed[index] for index in group) for group in join(tuple(map(self._sight, posed))))
        groups = [group for group in joined if self._is_confirmed_by_other_photos(group)]
        taken = {finding for group in groups for finding in group}
        return groups + [(finding,) for finding in findings if finding not in taken]

    def _is_confirmed_by_other_photos(self, group: Findings) -> bool:
        """Where only two viewpoints cross, photos from a third must show an insulator at that point."""
        sights = list(map(self._sight, group))
        if not rests_on_one_crossing(sights):
            return True
        if not (location := self._location(group)):
            return False
        verdicts = []
        for photo in self._visits[self._visit_of[group[0].photo]]:
            pose, result = self._poses.get(photo), self._results[photo]
            if not pose or pose.block != sights[0].pose.block:
                continue
            size = result.width or 1, result.height or 1
            if pixel := pose.pixel(location.place, location.altitude, size):
                box = Rect(*pixel, pixel[0] + 1, pixel[1] + 1)
                if not rests_on_one_crossing([*sights, sight(photo, pose, size, box)]):
                    verdicts.append(any(box.share_inside(string.box) for string in result.insulators))
        return any(verdicts) and sum(verdicts) >= len(verdicts) / 3  # From some sides the tower hides a string.

    def _when(self, finding: Finding) -> tuple[bool, str, str]:
        """A repair is named after its first view, which later photos and drawn boxes do not change."""
        return finding.confidence is None, self._results[finding.photo].camera.time or "", finding.photo

    def _rank_views(self, members: Findings, assessment: Assessment | None) -> Findings:
        """The best shows the whole string, and counts its discs as most others do."""
        views = [finding for finding in members if finding.verdict != "rejected"]
        views = views or [one for one in members if assessment and one.id in assessment.rejected_with] or list(members)
        counts = Counter(map(_count, views))
        from_tower = Counter((view.disc, view.discs) for view in views if view.counted_from == "tower")

        def rank(view: Finding) -> tuple[float, ...]:
            agreeing = counts[_count(view)] if view.disc else 0
            agreeing_on_the_end = from_tower[view.disc, view.discs] if view.disc and view.counted_from == "tower" else 0
            is_confirmed = view.verdict == "confirmed"
            return is_confirmed, agreeing, agreeing_on_the_end, self._is_whole(view), view.confidence or 1

        return tuple(sorted(views, key=rank, reverse=True))

    def _make_repair(
        self, id: str, tower: str, members: Findings, views: Findings, assessment: Assessment | None
    ) -> Repair:
        location, listed = self._location(views), self._listed.towers.get(tower)
        assessment = assessment or Assessment.joined([Assessment(False, view.severity, view.note) for view in views])
        counts = [_count(view) for view in views if view.disc]
        is_counted = counts.count(_count(views[0])) > len(counts) / 2
        from_tower = listed.place.offset_to(location.place) if listed and location else None
        camera = self._results[views[0].photo].camera
        return Repair(id, tower, members, views, camera, location, assessment, is_counted, from_tower)

    def _is_whole(self, finding: Finding) -> bool:
        photo, box = self._results[finding.photo], finding.box
        return min(box.x1, box.y1, (photo.width or 0) - box.x2, (photo.height or 0) - box.y2) > 2

    def _locate(self, findings: Findings) -> Location | None:
        return locate([self._sight(finding) for finding in findings if finding.photo in self._poses])

    def _make_sight(self, finding: Finding) -> Sight:
        result = self._results[finding.photo]
        size = result.width or 1, result.height or 1
        return sight(finding.photo, self._poses[finding.photo], size, finding.box, *_count(finding))


def _count(finding: Finding) -> tuple[int, int]:
    """Its disc from the nearer end, since photos differ on which end is first, and its string's discs. Or 0, 0."""
    disc, discs = finding.disc, finding.discs
    return (min(disc, discs + 1 - disc), discs) if disc and discs else (0, 0)


def by_string(repairs: Sequence[Repair]) -> list[list[Repair]]:
    """Repairs that some photo shows on one string, in the order of each string's first."""
    strings = DisjointSet(repairs)
    first_on: dict[tuple[str, int], Repair] = {}
    for repair in repairs:
        for view in repair.views:
            other = first_on.setdefault((view.photo, view.insulator), repair) if view.insulator else repair
            if _apart(repair, other) <= _LONGEST_STRING:
                strings.merge(repair, other)
    groups = defaultdict(list)
    for repair in repairs:
        groups[strings[repair]].append(repair)
    return list(groups.values())


def _apart(one: Repair, other: Repair) -> float:
    """Metres, or 0 if that is not known."""
    if not (one.location and other.location):
        return 0
    here, there = one.location, other.location
    return math.hypot(*here.place.offset_to(there.place), here.altitude - there.altitude)
