"""The review server. It is for one person on this computer, and no other page in their browser may use it."""

import secrets
import threading
from io import BytesIO
from typing import Any

from flask import Flask, Response, abort, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from insulator_plugins.errors import InsulatorError
from insulator_plugins.inference.photo import insulator_under
from insulator_plugins.report.export import DOWNLOADS
from insulator_plugins.report.flight import open_original
from insulator_plugins.report.page import PAGE, WORK_ORDER, render_page, render_work_order
from insulator_plugins.report.pictures import PICTURES
from insulator_plugins.review.actions import picture_of
from insulator_plugins.review.session import Conflict, Exporter, Session

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # The address holds the token.
    "X-Content-Type-Options": "nosniff",
}


class _Unlogged(WSGIRequestHandler):
    def log_request(self, *_: Any) -> None:
        """Each line would show the token."""


def listen(session: Session, exporter: Exporter, port: int = 0) -> tuple[BaseWSGIServer, str]:
    """A server that has yet to be run, and its address."""
    token = secrets.token_urlsafe(24)
    server = make_server(HOST, port, make_app(session, exporter, token), threaded=True, request_handler=_Unlogged)
    return server, f"http://{HOST}:{server.server_port}/{token}/"


def make_app(session: Session, exporter: Exporter, token: str) -> Flask:
    """The token starts every path, so that the page's relative links carry it."""
    app, turn = Flask(__name__, static_folder=None), threading.Lock()
    app.config["MAX_CONTENT_LENGTH"] = 1_000_000
    app.before_request(lambda: _guard(token))

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(InsulatorError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> ResponseReturnValue:
        return {"error": str(error)}, 409 if isinstance(error, Conflict) else 507 if isinstance(error, OSError) else 400

    @app.get(f"/{token}/")
    @app.get(f"/{token}/{PAGE}")
    def page() -> ResponseReturnValue:
        with turn:
            session.catch_up()
            return render_page(session.report, session.news(session.revision))

    @app.get(f"/{token}/{WORK_ORDER}")
    def work_order() -> ResponseReturnValue:
        with turn:
            session.catch_up()
            return render_work_order(session.report)

    @app.get(f"/{token}/changes")
    def news() -> ResponseReturnValue:
        with turn:
            session.catch_up()
            return session.news(_revision("since"))

    @app.post(f"/{token}/changes")
    def save() -> ResponseReturnValue:
        if not isinstance(act := request.get_json(), dict):
            abort(400)
        with turn:
            since, saved = _revision("since"), session.save(act, _revision("seen"), request.args.get("history"))
            return saved | session.news(since)

    @app.get(f"/{token}/{PICTURES}/<name>")
    def picture(name: str) -> ResponseReturnValue:
        return send_file(session.report.folder.picture(f"{PICTURES}/{name}") or abort(404), "image/jpeg")

    @app.get(f"/{token}/original")
    def original() -> ResponseReturnValue:
        result = session.report.photos.get(request.args.get("photo", "")) or abort(404)
        file = open_original(session.report.folder, result) or abort(404)
        if file.stored.format in ("JPEG", "MPO") and file.orientation == 1:
            return Response(file.data, mimetype="image/jpeg")
        file.decode().save(upright := BytesIO(), "JPEG", quality=95)  # Browsers show no TIFF, and may not turn.
        return Response(upright.getvalue(), mimetype="image/jpeg")

    @app.get(f"/{token}/string")
    def on_its_string() -> ResponseReturnValue:
        report = session.report
        defect = report.findings.get(request.args.get("finding", "")) or abort(404)
        boxes = [one for one in report.findings.values() if one.photo == defect.photo and one.verdict != "rejected"]
        strings = [one.box for one in boxes if not report.is_defect(one)]
        number = insulator_under(defect.box, strings)
        string = strings[number - 1] if number else defect.box.grown(5 * defect.box.length)
        return Response(picture_of(report, defect, string) or abort(404), mimetype="image/jpeg")

    @app.get(f"/{token}/<name>")
    def download(name: str) -> ResponseReturnValue:
        if name not in DOWNLOADS:
            abort(404)
        with turn:
            session.catch_up()
        if stale := exporter.now():
            return Response("\n".join(stale), 503, mimetype="text/plain")
        path = session.folder.resolve() / name
        return abort(404) if path.is_symlink() else send_file(path, as_attachment=True)

    return app


def _guard(token: str) -> None:
    """A web page can point a name of its own at this computer, or post a form here. Both show in these headers."""
    port = request.environ["SERVER_PORT"]
    is_local = request.headers.get("Host") in (f"{HOST}:{port}", f"localhost:{port}")
    own_origin = f"http://{request.host}"
    is_own_page = request.headers.get("Origin", own_origin) == own_origin
    has_token = secrets.compare_digest(request.path[1:].partition("/")[0].encode(), token.encode())
    if not (is_local and is_own_page and has_token):
        abort(403, "Open the whole address that `insulator review` printed.")


def _revision(name: str) -> int:
    revision = request.args.get(name, -1, type=int)
    return revision if revision >= 0 else abort(400)
