"""`insulator review`"""

import signal
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from insulator_plugins.errors import InsulatorError, require_extra
from insulator_plugins.terminal import printable


def review(
    report: Annotated[Path, typer.Argument(help="A folder that `insulator inspect` wrote.")],
    towers: Annotated[
        Path | None, typer.Option(help="The towers' names and positions: CSV, KML, KMZ or GeoJSON.")
    ] = None,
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
    listed_towers = read_towers(towers) if towers else None
    if photos:
        link_photos(folder, photos)
    exporter = Exporter(report, lambda warning: typer.echo(printable(warning), err=True))
    unwritten = exporter.now(listed_towers)
    if serve:
        from insulator_plugins.review.server import listen

        server, address = listen(Session(report), exporter, port)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if not (folder.photos_folder and folder.photos_folder.is_dir()):
            typer.echo("The photos are not at hand. To zoom to full resolution, give --photos.")
        typer.echo(f"Review at {address}\nPress Ctrl+C when you are done.")
        if browser:  # In a thread, since some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()  # Until Ctrl+C.
        unwritten = exporter.now()
    if unwritten:
        raise InsulatorError("Not every file was written. To try again, run this command with --no-serve.")
    typer.echo(printable(f"The work order is {report / WORK_ORDER}"))
