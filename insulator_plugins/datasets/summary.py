"""What the user is told about a prepared dataset."""

from collections import defaultdict

from rich import box
from rich.table import Table

from insulator_plugins.datasets.contact_sheet import CONTACT_SHEET
from insulator_plugins.datasets.prepare import Prepared
from insulator_plugins.datasets.samples import REPORT, Sample
from insulator_plugins.terminal import plain_console, printable


def print_summary(prepared: Prepared) -> None:
    console = plain_console()
    console.print(_table(prepared), soft_wrap=False)
    for line in _lines_below_table(prepared):
        console.print(printable(line))


def _table(prepared: Prepared) -> Table:
    columns = {**prepared.splits, "all": [s for samples in prepared.splits.values() for s in samples]}
    table = Table(title="photos / boxes", box=box.SIMPLE_HEAD)
    table.add_column("class", overflow="fold")
    for heading in columns:
        table.add_column(heading, justify="right", no_wrap=True)
    for number, name in enumerate(prepared.names):
        table.add_row(f"{number} {name}", *(_cell(samples, name) for samples in columns.values()))
    totals = (f"{len(samples):,} / {sum(len(s.boxes) for s in samples):,}" for samples in columns.values())
    table.add_row("all", *totals, style="bold")
    return table


def _cell(samples: list[Sample], name: str) -> str:
    counts = [sum(found.name == name for found in sample.boxes) for sample in samples]
    return f"{sum(map(bool, counts)):,} / {sum(counts):,}"


def _lines_below_table(prepared: Prepared) -> list[str]:
    lines = [prepared.split_account]
    if prepared.copies:
        photos = len({sample.path for group in prepared.copies for sample in group})
        lines.append(f"Copies: {photos:,} files show only {len(prepared.copies):,} different photo(s).")
    if prepared.scenes:
        photos = len({sample.path for scene in prepared.scenes for sample in scene})
        lines.append(f"Scenes: {photos:,} photos were taken together at only {len(prepared.scenes):,} place(s).")
    present = {split: {found.name for s in samples for found in s.boxes} for split, samples in prepared.splits.items()}
    if unseen := [name for name in prepared.names if not any(name in names for names in present.values())]:
        lines.append(f"No box at all for: {', '.join(unseen)}. Fine-tuning keeps what the model knows of those.")
    for split in prepared.splits:
        if absent := [name for name in prepared.names if name not in present[split] and name not in unseen]:
            lines.append(f"No box in {split} for: {', '.join(absent)}. Label more photos that show them.")
    lines += [f"Skipped: {file}: {cause}" for file, cause in prepared.remarks.problems]
    files_by_cause = defaultdict(list)
    for file, cause in prepared.remarks.notes:
        files_by_cause[cause].append(file)
    for cause, (first, *others) in files_by_cause.items():
        where = f"{first} and {len(others):,} more: " if others else "" if first == "." else f"{first}: "
        lines.append(f"Note: {where}{cause}")
    lines.append(f"Check the boxes in {prepared.folder / CONTACT_SHEET}")
    lines.append(f"Every photo's origin and every note is in {prepared.folder / REPORT}")
    return lines
