"""Fetching a backbone's weights, from a server on the loopback interface."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import timm
import torch
from huggingface_hub import constants
from safetensors.torch import save

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import TimmBackbone, pretrained

NAME = "mobilenetv3_small_050.lamb_in1k"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    state, released = SimpleNamespace(behaviour="silent", asked=0, file=b""), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            state.asked += 1
            if state.behaviour == "silent" or self.path == "/storage":
                released.wait(30)
                return
            self.send_response({"serving": 200, "failing": 503, "silent storage": 302}[state.behaviour])
            if state.behaviour == "silent storage":
                self.send_header("Location", f"{address}/storage")
            for header in (("X-Repo-Commit", "0" * 40), ("ETag", '"1"'), ("Content-Length", len(state.file))):
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(state.file)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(pretrained, "_hub_failures", [])
        monkeypatch.setattr(pretrained, "HUB_PATIENCE", 1)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield state
        released.set()
        server.shutdown()


@pytest.mark.parametrize("behaviour", ["silent", "failing", "silent storage"])
def test_a_hub_that_fails_is_asked_once(hub, behaviour):
    hub.behaviour = behaviour
    assert "Cause: the hub" in TimmBackbone(NAME, (1, 2)).try_pretrained()
    asked = hub.asked
    assert 1 <= asked <= 2
    assert "Cause: the hub" in TimmBackbone("ghostnet_100").try_pretrained()
    assert hub.asked == asked


def test_insisting_asks_again_and_cached_weights_need_no_hub(hub):
    published = timm.create_model(NAME)
    hub.behaviour, hub.file = "failing", save(published.state_dict())
    with pytest.raises(InsulatorError, match="the hub cannot be reached"):
        TimmBackbone(NAME, (1, 2)).load_pretrained(True)
    hub.behaviour = "serving"
    TimmBackbone(NAME, (1, 2)).load_pretrained(True)

    hub.behaviour, asked = "silent", hub.asked
    backbone = TimmBackbone(NAME, (1, 2))
    assert backbone.try_pretrained() is None
    assert torch.equal(next(backbone.parameters()), published.conv_stem.weight)
    assert hub.asked == asked
