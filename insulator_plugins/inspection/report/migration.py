"""From version 1 of a report to version 2. Keys that neither version knows are carried along."""

import json
import re
from html import unescape
from pathlib import Path

from insulator_plugins.inspection.report.results import VERSION, Json


def upgraded_result(stored: Json) -> Json:
    """Version 1 called a photo free of defects even if it recognised no insulator there."""
    is_unjudged = stored["status"] == "none_found" and not stored["insulators"]
    return stored | {"status": "no_insulator"} if is_unjudged else stored


def upgraded_manifest(stored: Json, report: Path) -> Json:
    """Version 1 searched whole photos or tiles. It kept the title and the model's name in its page alone."""
    page = _page(report)
    insulators = dict.fromkeys(found["name"] for photo in _photos(page) for found in photo["insulators"])
    added = {
        "close_look": False,
        "title": unescape(_find(r"<h1>(.*?)</h1>", page)) or report.resolve().name,
        "model_name": unescape(_find(r"· ([^\n]*) ·\s+(?:tiles of|whole photos)", page)) or "an unknown model",
        "model_classes": [*insulators, *stored["defect_classes"]],
    }
    return added | stored | {"version": VERSION}


def recovered_listing(report: Path) -> Json:
    """The page is also the only exact record of the photos that could not be read."""
    photos = _photos(_page(report))
    return {"photos": [one["photo"] for one in photos], "not_searched": [one for one in photos if one["problem"]]}


def _page(report: Path) -> str:
    page = report / "index.html"
    return page.read_text("utf-8") if page.is_file() else ""  # An interrupted run left none.


def _photos(page: str) -> list[Json]:
    data = _find(r'<script id="data" type="application/json">(.*?)</script>', page)
    return json.loads(data)["photos"] if data else []


def _find(pattern: str, page: str) -> str:
    return match[1] if (match := re.search(pattern, page, re.DOTALL)) else ""
