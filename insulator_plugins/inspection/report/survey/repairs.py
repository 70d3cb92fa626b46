"""One repair for each physical defect."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from insulator_plugins.imaging.camera import Camera
from insulator_plugins.inspection.geometry.joining import join
from insulator_plugins.inspection.geometry.rays import Location, Sight, locate, sight
from insulator_plugins.inspection.report.results import Result
from insulator_plugins.inspection.report.survey.marks import SEVERITIES, Mark, Verdict, make_id
from insulator_plugins.inspection.towers.grouping import Tower

_NEW_VISIT = timedelta(hours=1)  # GPS and barometer drift by metres between visits.

Marks = tuple[Mark, ...]


@dataclass(frozen=True, eq=False)
class Repair:
    id: str
    tower: str
    members: Marks  # With the rejected ones.
    views: Marks  # Without those, unless all are rejected. The best comes first.
    camera: Camera  # Of the best view.
    location: Location | None

    @property
    def name(self) -> str:
        return self.views[0].name

    @property
    def verdict(self) -> Verdict:
        return self.views[0].verdict

    @property
    def severity(self) -> str | None:
        return max((view.severity for view in self.views if view.severity), key=SEVERITIES.index, default=None)

    @property
    def confidence(self) -> float | None:
        return max((view.confidence for view in self.views if view.confidence is not None), default=None)

    @property
    def note(self) -> str:
        return "\n".join(dict.fromkeys(view.note for view in self.views if view.note))

    @property
    def urgency(self) -> tuple[int, bool, float]:
        """Sorts the most urgent first."""
        return -(None, *SEVERITIES).index(self.severity), self.verdict != "confirmed", -(self.confidence or 1)


class RepairFinder:
    """It remembers its work, so that after a change only the changed tower's rays are joined again."""

    def __init__(self, results: Mapping[str, Result], towers: Iterable[Tower]) -> None:
        self._results = results
        self._visit_of = {photo: (tower.name, visit) for tower in towers for photo, visit in _visits(tower, results)}
        self._joined, self._repair = cache(self._join), cache(self._make_repair)

    def repairs(self, defects: Iterable[Mark]) -> dict[str, Repair]:
        settled, comparable = defaultdict(list), defaultdict(list)
        for mark in defects:
            comparable[self._visit_of[mark.photo], mark.name].append(mark)
            if mark.repair:
                settled[mark.repair].append(mark)
        groups = {id: tuple(marks) for id, marks in settled.items()}
        for marks in comparable.values():
            for id, group in self._joined(tuple(marks)):
                while id in groups:
                    id = make_id("R", id)
                groups[id] = group
        return {id: self._repair(id, group) for id, group in groups.items()}

    def _join(self, marks: Marks) -> list[tuple[str, Marks]]:
        """Settled marks take part, since they explain rays, but no new view slips into a repair that was judged."""
        sights = self._sights(marks)
        posed = list(sights)
        joined = (
            [posed[index] for index in group if not posed[index].repair] for group in join(tuple(sights.values()))
        )
        groups = [tuple(group) for group in joined if locate([sights[mark] for mark in group])]
        taken = {mark for group in groups for mark in group}
        groups += [(mark,) for mark in marks if not mark.repair and mark not in taken]
        return [(f"R{min(group, key=self._when).id[1:]}", group) for group in groups]

    def _when(self, mark: Mark) -> tuple[bool, str, str]:
        """A repair is named after its first view, which later photos and drawn boxes do not change."""
        return mark.confidence is None, self._results[mark.photo].camera.time or "", mark.photo

    def _make_repair(self, id: str, members: Marks) -> Repair:
        views = [mark for mark in members if mark.verdict != "rejected"] or list(members)
        views.sort(key=lambda view: (view.verdict != "confirmed", self._is_cut(view), -(view.confidence or 1)))
        location = locate(list(self._sights(views).values()))
        tower, _ = self._visit_of[views[0].photo]
        return Repair(id, tower, members, tuple(views), self._results[views[0].photo].camera, location)

    def _is_cut(self, mark: Mark) -> bool:
        photo = self._results[mark.photo]
        return min(mark.box.x1, mark.box.y1, (photo.width or 0) - mark.box.x2, (photo.height or 0) - mark.box.y2) <= 2

    def _sights(self, marks: Iterable[Mark]) -> dict[Mark, Sight]:
        photos = ((mark, self._results[mark.photo]) for mark in marks)
        return {
            mark: found
            for mark, photo in photos
            if (found := sight(mark.photo, photo.camera, photo.width or 1, photo.height or 1, mark.box))
        }


def _visits(tower: Tower, results: Mapping[str, Result]) -> Iterator[tuple[str, int]]:
    """Each photo with the number of its visit. Those without a time share number 0."""
    visit, last = 0, datetime.min
    for clock, photo in sorted(((results[photo].camera.time or "")[:19], photo) for photo in tower.photos):
        if clock:
            time = datetime.fromisoformat(clock)
            visit, last = visit + (time - last > _NEW_VISIT), time
        yield photo, visit
