"""A review server on a free port of this computer, and a window that talks to it as the page does."""

import json
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from insulator_plugins.review.server import listen
from insulator_plugins.review.session import Exporter, Session


@contextmanager
def serving(out):
    """Gives the address. The tables are up to date afterwards."""
    exporter = Exporter(out, print)
    server, address = listen(Session(out, exporter.soon), exporter)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield address
    finally:
        server.shutdown()
        exporter.now()


class Window:
    def __init__(self, address):
        self.address, self.revision = urlsplit(address), 0

    def request(self, path, body=None, **headers):
        """A path that starts with a slash goes without the token."""
        connection = HTTPConnection(self.address.netloc, timeout=60)
        path = path if path.startswith("/") else self.address.path + path
        sent = None if body is None else json.dumps(body)
        connection.request("POST" if sent else "GET", path, sent, {"Content-Type": "application/json"} | headers)
        response = connection.getresponse()
        return response.status, response.read()

    def act(self, act, **fields):
        status, body = self.request(f"changes?since={self.revision}&seen={self.revision}", {"act": act, **fields})
        answer = json.loads(body) | {"status": status}
        self.revision = answer.get("revision", self.revision)
        return answer
