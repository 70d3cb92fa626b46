"""What the user is told when an inspection ends."""

from collections import Counter
from collections.abc import Iterator, Sequence

from insulator_plugins.inspection.report.results import (
    JUDGED,
    NOT_INSPECTED,
    NOT_JUDGED,
    STATUS_LABELS,
    Manifest,
    Result,
)

_MOST_NAMED = 10


def summary(results: list[Result], manifest: Manifest) -> Iterator[str]:
    """Lines for the terminal."""
    counts = Counter(result.status for result in results)
    judged, not_judged, failed = (
        sum(counts[status] for status in kind) for kind in (JUDGED, NOT_JUDGED, NOT_INSPECTED)
    )
    yield from _named("Passed over", [f"{one.photo} {one.problem}" for one in results if one.status == "passed_over"])
    yield from _named("Not inspected", [f"{one.photo} {one.problem}" for one in results if one.status in NOT_INSPECTED])
    lost_positions = [(one.photo, one.camera.position_problem) for one in results if one.camera.position_problem]
    yield from _named("No position", [f"{photo}: {problem}" for photo, problem in lost_positions])
    yield f"Photos inspected: {judged + not_judged:,} of {judged + not_judged + failed:,}"
    if judged:
        found = Counter(defect.name for result in results for defect in result.defects)
        yield f"Photos with defects: {counts['defects']:,}"
        yield from (f"  {name}: {found[name]:,}" for name in manifest.settings.defect_classes)
        yield f"Photos judged, with no defect found: {counts['none_found']:,}"
    if not_judged:
        yield f"Photos not judged, which may show defects: {not_judged:,}"
        yield from (f"  {STATUS_LABELS[status]}: {counts[status]:,}" for status in NOT_JUDGED if counts[status])
    if not judged:
        yield "No photo could be judged, so this report says nothing about the line."
    if manifest.model_limits:
        yield manifest.model_limits


def _named(heading: str, items: Sequence[str]) -> Iterator[str]:
    yield from (f"{heading}: {item}" for item in items[:_MOST_NAMED])
    if len(items) > _MOST_NAMED:
        yield f"{heading}: {len(items) - _MOST_NAMED:,} more, which photos.csv lists"
