"""Downloads, from a server on the loopback interface."""

import io
import random
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml
from datasets.sources import contents, picture, supervisely, voc, write
from PIL import ImageOps

from insulator_plugins.datasets.public import archive as archive_module
from insulator_plugins.datasets.public.downloads import fetch
from insulator_plugins.datasets.public.fixed_split import listed_photos
from insulator_plugins.datasets.public.register import PUBLIC_DATASETS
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
        url = f"http://127.0.0.1:{server.server_port}/repository"
        for name, dataset in PUBLIC_DATASETS.items():
            monkeypatch.setitem(PUBLIC_DATASETS, name, replace(dataset, repository=url))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.replies
        server.shutdown()


def archive(tmp_path, files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, data in contents(write(tmp_path / "repository", files)).items():
            zipped.writestr(f"repository-main/{name}", data)
    return buffer.getvalue()


def cplid_files(*others):
    """A photo of train, of val and of test, and any others."""
    names = ("0049", "0062", "0060", *others)
    return {f"Normal/{name}{end}": content for name in names for end, content in ((".jpg", None), (".xml", voc()))}


def stems(data_yaml):
    return {folder.name: sorted(path.stem for path in folder.iterdir()) for folder in data_yaml.parent.glob("images/*")}


def test_downloads_once_and_credits(tmp_path, replies, capsys):
    replies.append((200, archive(tmp_path, cplid_files(*range(3, 10)) | {"Normal/9.xml": "<"}), 0))
    data_yaml = fetch("cplid", tmp_path / "datasets")
    output = capsys.readouterr().out
    assert PUBLIC_DATASETS["cplid"].credit in output
    assert "Skipped: Normal/9.xml" in output
    assert list((tmp_path / "datasets").iterdir()) == [data_yaml.parent]
    assert len(contents(data_yaml.parent / "images")) == 9
    assert fetch("cplid", tmp_path / "datasets") == data_yaml  # The server has no second reply.


def test_idd_gets_the_split_and_the_class_order_of_the_weights(tmp_path, replies):
    files = {"poster.jpg": None, "project/meta.json": {"classes": [{"title": "broken"}, {"title": "insulator"}]}}
    photos = {f"{number}{mark}": None for number in (100010, 150345, 140004, 100009) for mark in ("", "d", "h", "v")}
    photos |= {"100015": picture("twin"), "100020": ImageOps.flip(picture("twin"))}  # Listed, and not.
    for position, (name, photo) in enumerate(photos.items()):
        folder = f"project/{'val' if position % 3 else 'train'}"
        files |= {f"{folder}/img/{name}.jpg": photo, f"{folder}/ann/{name}.jpg.json": supervisely()}
    replies.append((200, archive(tmp_path, files), 0))
    data_yaml = fetch("idd", tmp_path / "datasets")
    data = yaml.safe_load(data_yaml.read_bytes())
    assert (data["names"], data["test"]) == (["insulator", "broken"], "images/test")
    assert stems(data_yaml) == {"train": ["100010", "100015"], "val": ["150345d"], "test": ["100009", "140004"]}
    scored = yaml.safe_load(data_yaml.with_name("scored.yaml").read_bytes())
    assert (data_yaml.parent / scored["test"]).read_bytes().split() == [b"./images/test/140004.jpg"]


def test_the_lists_are_the_splits_that_the_weights_were_made_with(shared_data):
    assert listed_photos("idd") == {path.stem: path.parent.name for path in shared_data.glob("idd/images/*/*.jpg")}
    lists = {path.stem: path.read_text("ascii").split() for path in shared_data.glob("cplid/*.txt")}
    assert listed_photos("cplid") == {Path(line).stem: split for split, lines in lists.items() for line in lines}


def test_an_archive_that_was_fetched_by_hand_is_used_and_kept(tmp_path, replies):
    replies.append((404, b"", 0))
    by_hand = tmp_path / "datasets" / PUBLIC_DATASETS["cplid"].archive_name
    with pytest.raises(InsulatorError, match=by_hand.name):
        fetch("cplid", by_hand.parent)
    by_hand.write_bytes(archive(tmp_path, cplid_files("0001")))
    assert stems(fetch("cplid", by_hand.parent)) == {"train": ["0049"], "val": ["0062"], "test": ["0001", "0060"]}
    assert by_hand.is_file()


def test_a_download_with_the_earlier_random_split_is_kept_but_not_used(tmp_path, replies):
    earlier = write(tmp_path / "datasets/cplid", {"data.yaml": "", "report.json": {"split": "Split 8:1:1."}})
    before = contents(earlier)
    replies.append((200, archive(tmp_path, cplid_files()), 0))
    data_yaml = fetch("cplid", earlier.parent)
    assert stems(data_yaml)["val"] == ["0062"]
    assert (contents(earlier), fetch("cplid", earlier.parent)) == (before, data_yaml)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda good: (404, b"", 0), "404"),
        (lambda good: (200, good[:100], len(good) - 100), "IncompleteRead"),
        (lambda good: (200, b"<html>Sign in to the Wi-Fi</html>", 0), "not a zip file"),
        (lambda good: (200, good[:200] + bytes(50) + good[250:], 0), "Could not download"),
    ],
)
def test_a_broken_download_leaves_nothing_and_can_be_repeated(tmp_path, replies, reply, cause):
    good = archive(tmp_path, cplid_files())
    replies += [reply(good), (200, good, 0)]
    with pytest.raises(InsulatorError, match=cause):
        fetch("cplid", tmp_path / "datasets")
    assert list((tmp_path / "datasets").iterdir()) == []
    assert fetch("cplid", tmp_path / "datasets").is_file()


@pytest.mark.parametrize("content", [bytes(200_000), random.Random(0).randbytes(200_000)], ids=["unpacked", "packed"])
def test_an_archive_past_the_limit_is_refused(tmp_path, replies, monkeypatch, content):
    monkeypatch.setattr(archive_module, "MAX_GIGABYTES", 1e-4)
    replies.append((200, archive(tmp_path, {"large.bin": content}), 0))
    with pytest.raises(InsulatorError, match="larger than"):
        fetch("cplid", tmp_path / "datasets")


def test_a_users_folder_of_that_name_is_left_alone(tmp_path):
    write(tmp_path, {"cplid/notes.txt": "mine"})
    with pytest.raises(InsulatorError, match="not an empty folder"):
        fetch("cplid", tmp_path)
    assert contents(tmp_path) == {"cplid/notes.txt": b"mine"}
