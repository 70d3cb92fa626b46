"""What the user is told when an inspection ends."""

from collections import Counter
from pathlib import Path

from insulator_plugins.inspection.report.page import PAGE
from insulator_plugins.inspection.report.results import Result
from insulator_plugins.terminal import plain_console, printable


def print_summary(results: list[Result], defect_classes: list[str], out: Path) -> None:
    failed = [result for result in results if result.problem]
    found = Counter(defect.name for result in results for defect in result.defects)
    lines = [
        *(f"Not inspected: {result.photo} {result.problem}" for result in failed),
        f"Photos inspected: {len(results) - len(failed):,} of {len(results):,}",
        f"Photos with defects: {sum(bool(result.defects) for result in results):,}",
        *(f"  {name}: {found[name]:,}" for name in defect_classes),
        f"Open {out / PAGE}",
    ]
    console = plain_console()
    for line in lines:
        console.print(printable(line))
