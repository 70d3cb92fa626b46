"""`insulator review`"""

import signal
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from insulator_plugins.cli._tower_options import TowerColumn, TowerCrs, TowerEncoding, TowerLayer, Towers, tower_file
from insulator_plugins.errors import InsulatorError, require_extra
from insulator_plugins.terminal import printable


def review(
    report: Annotated[Path, typer.Argument(help="A folder that `insulator inspect` wrote.")],
    towers: Towers = None,
    tower_column: TowerColumn = None,
    tower_crs: TowerCrs = None,
    tower_layer: TowerLayer = None,
    tower_encoding: TowerEncoding = None,
    photos: Annotated[Path | None, typer.Option(help="Where the inspected photos are, if they have moved.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any free one.", show_default=False)] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    serve: Annotated[bool, typer.Option(help="With --no-serve, only write the pages and tables anew.")] = True,
) -> None:
    """Confirm, reject and correct a report's findings in your browser.

    Each change is saved at once. The report's work order, tables and map layers follow it.
    """
    from insulator_plugins.report.flight import link_photos
    from insulator_plugins.report.page import WORK_ORDER
    from insulator_plugins.report.store import ReportFolder
    from insulator_plugins.report.tower_files import read_towers
    from insulator_plugins.review.session import Exporter, Session

    if serve:
        require_extra("review", "flask", "Reviewing in the browser")
    folder = ReportFolder(report)
    file = tower_file(towers, tower_column, tower_crs, tower_layer, tower_encoding)
    listed_towers = read_towers(file) if file else None
    for note in listed_towers.notes if listed_towers else ():
        _say(note)
    if photos:
        _say(link_photos(folder, photos).account)
    warn = partial(_say, err=True)
    exporter = Exporter(report, warn)
    unwritten = exporter.now(listed_towers)
    if serve:
        from insulator_plugins.review.server import listen

        server, address = listen(Session(report, exporter.soon, warn), exporter, port)
        if not (folder.photos_folder and folder.photos_folder.is_dir()):
            typer.echo("The photos are not at hand. To zoom to full resolution, give --photos.")
        _end_on_signals(server.shutdown)
        typer.echo(f"Review at {address}\nPress Ctrl+C when you are done.")
        if browser:  # In a thread, since some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever(poll_interval=0.1)
        unwritten = exporter.now()
    if unwritten:
        raise InsulatorError("Not every file was written. To try again, run this command with --no-serve.")
    _say(f"The work order is {report / WORK_ORDER}")


def _end_on_signals(stop: Callable[[], None]) -> None:
    """Ctrl+C, a kill and closing the terminal all stop the server, and none interrupts the export that follows."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda *_: threading.Thread(target=stop, daemon=True).start())


def _say(line: str, err: bool = False) -> None:
    with suppress(OSError):  # The terminal may be closed.
        typer.echo(printable(line), err=err)
