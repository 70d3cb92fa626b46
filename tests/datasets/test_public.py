"""Downloads, from a server on the loopback interface."""

import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from datasets.sources import contents, supervisely, voc_files, write

from insulator_plugins.datasets.public import download
from insulator_plugins.datasets.public.downloads import PUBLIC_DATASETS, fetch
from insulator_plugins.errors import InsulatorError


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, missing_bytes = self.server.replies.pop(0)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body) + missing_bytes))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(autouse=True)
def replies(monkeypatch):
    """What the server answers next. Every public dataset points at it."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies = []
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        url = f"http://127.0.0.1:{server.server_port}/archive.zip"
        for name, dataset in PUBLIC_DATASETS.items():
            monkeypatch.setitem(PUBLIC_DATASETS, name, replace(dataset, url=url))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.replies
        server.shutdown()


def archive(tmp_path, files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, data in contents(write(tmp_path / "repository", files)).items():
            zipped.writestr(f"repository-main/{name}", data)
    return buffer.getvalue()


def test_downloads_once_and_credits(tmp_path, replies, capsys):
    replies.append((200, archive(tmp_path, voc_files(10, "Normal") | {"Normal/9.xml": "<"}), 0))
    data_yaml = fetch("cplid", tmp_path / "datasets")
    output = capsys.readouterr().out
    assert PUBLIC_DATASETS["cplid"].credit in output
    assert "Skipped: Normal/9.xml" in output
    assert list((tmp_path / "datasets").iterdir()) == [data_yaml.parent]
    assert len(contents(data_yaml.parent / "images")) == 9
    assert fetch("cplid", tmp_path / "datasets") == data_yaml  # The server has no second reply.


def test_idd_gets_a_test_split_and_the_class_order_of_the_weights(tmp_path, replies):
    files = {
        "poster.jpg": None,
        "project/meta.json": {"classes": [{"title": "broken"}, {"title": "insulator"}]},
    }
    for i, split in enumerate(["train"] * 3 + ["val"]):
        files |= {f"project/{split}/img/{i}.jpg": None, f"project/{split}/ann/{i}.jpg.json": supervisely()}
    replies.append((200, archive(tmp_path, files), 0))
    data = yaml.safe_load(fetch("idd", tmp_path / "datasets").read_bytes())
    assert (data["names"], data["test"]) == (["insulator", "broken"], "images/test")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda good: (404, b"", 0), "404"),
        (lambda good: (200, good[:100], len(good) - 100), "closed early"),
        (lambda good: (200, b"<html>Sign in to the Wi-Fi</html>", 0), "not a zip file"),
        (lambda good: (200, good[:200] + bytes(50) + good[250:], 0), "Could not download"),
    ],
)
def test_a_broken_download_leaves_nothing_and_can_be_repeated(tmp_path, replies, reply, cause):
    good = archive(tmp_path, voc_files(3))
    replies += [reply(good), (200, good, 0)]
    with pytest.raises(InsulatorError, match=cause):
        fetch("cplid", tmp_path / "datasets")
    assert list((tmp_path / "datasets").iterdir()) == []
    assert fetch("cplid", tmp_path / "datasets").is_file()


def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path, replies, monkeypatch):
    monkeypatch.setattr(download, "MAX_GIGABYTES", 1e-4)
    replies.append((200, archive(tmp_path, {"zeros.bin": bytes(200_000)}), 0))
    with pytest.raises(InsulatorError, match="larger than"):
        fetch("cplid", tmp_path / "datasets")


def test_a_users_folder_of_that_name_is_left_alone(tmp_path):
    write(tmp_path, {"cplid/notes.txt": "mine"})
    with pytest.raises(InsulatorError, match="not an empty folder"):
        fetch("cplid", tmp_path)
    assert contents(tmp_path) == {"cplid/notes.txt": b"mine"}
