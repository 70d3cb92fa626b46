"""From earlier versions of a report to this one. Keys that no version knows are carried along.

Version 3 only added keys to version 2. Their defaults say that no string was read, so such a report goes on that way.
"""

import json
import re
from html import unescape
from pathlib import Path

from insulator_plugins.files import Json


def from_version_1(manifest: Json, report: Path) -> tuple[Json, Json]:
    """The manifest and the listing of photos, as version 2 has them.

    Version 1 kept its title, its model's name and the photos that it could not read in its page alone.
    """
    file = report / "index.html"
    page = file.read_text("utf-8") if file.is_file() else ""  # An interrupted run left none.
    data = _find(r'<script id="data" type="application/json">(.*?)</script>', page)
    photos = json.loads(data)["photos"] if data else []
    insulators = dict.fromkeys(found["name"] for photo in photos for found in photo["insulators"])
    added = {
        "close_look": False,
        "title": unescape(_find(r"<h1>(.*?)</h1>", page)) or report.resolve().name,
        "model_name": unescape(_find(r"· ([^\n]*) ·\s+(?:tiles of|whole photos)", page)) or "an unknown model",
        "model_classes": [*insulators, *manifest["defect_classes"]],
    }
    listing = {"photos": [one["photo"] for one in photos], "not_searched": [one for one in photos if one["problem"]]}
    return added | manifest, listing


def upgraded_result(stored: Json) -> Json:
    """Version 1 called a photo free of defects even if it recognised no insulator there."""
    is_unjudged = stored["status"] == "none_found" and not stored["insulators"]
    return stored | {"status": "no_insulator"} if is_unjudged else stored


def _find(pattern: str, page: str) -> str:
    return match[1] if (match := re.search(pattern, page, re.DOTALL)) else ""
