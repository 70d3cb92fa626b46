"""Progress bars and text for the terminal, in which users' names stay plain text."""

from collections.abc import Collection, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    TimeRemainingColumn,
)

Item = TypeVar("Item")


def _bar(*columns: str | ProgressColumn) -> Progress:
    console = Console(stderr=True)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def progress(items: Collection[Item], description: str) -> Iterator[Item]:
    with _bar(description, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()) as bar:
        yield from bar.track(items, len(items))


def download_bar() -> Progress:
    return _bar(BarColumn(), DownloadColumn())


def plain_console() -> Console:
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    """Spells out the control characters that a file's name or contents may hold."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
