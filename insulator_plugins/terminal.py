"""Progress bars, text and commands for the terminal, in which users' names stay plain text."""

import re
import shlex
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePath
from typing import NamedTuple, TypeVar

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


class Shell(NamedTuple):
    """How a shell spells the commands that we print for users to paste."""

    name: str
    quote: Callable[[str], str]
    assignment: str  # sets a variable for the command that follows

    def word(self, path: PurePath) -> str:
        """With forward slashes, which Windows takes too: `yolo` may read a backslash as an escape."""
        text = path.as_posix()
        return text if re.fullmatch(r"[\w./:-]+", text) else self.quote(text)

    def with_variable(self, name: str, path: PurePath, command: str) -> str:
        value = self.quote(path.as_posix())
        return self.assignment.format(name=name, value=value, unopened=value[1:]) + command


POSIX = Shell("sh", shlex.quote, "{name}={value} ")
POWERSHELL = Shell(
    "PowerShell", lambda text: '"' + re.sub("([$`\u201c-\u201e])", r"`\1", text) + '"', "$env:{name}={value}; "
)
CMD = Shell("cmd", '"{}"'.format, 'set "{name}={unopened} && ')


def shells() -> tuple[Shell, ...]:
    """Those of this system, the most usual first."""
    return (POWERSHELL, CMD) if sys.platform == "win32" else (POSIX,)


def pasteable(command: Callable[[Shell], str]) -> str:
    """A command, indented, for this system's shell. On Windows it is given for each of the two, if they differ."""
    lines = {shell.name: command(shell) for shell in shells()}
    if len(distinct := set(lines.values())) == 1:
        return f"  {distinct.pop()}"
    return "\n".join(f"  in {name}:\n    {line}" for name, line in lines.items())
