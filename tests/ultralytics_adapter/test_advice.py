"""Each piece of advice that the builder gives is followed here. Without a row of ours, the error stays the host's."""

import inspect
import re
import sys
from pathlib import Path

import pytest
import yaml
from ultralytics import YOLO
from ultralytics.nn import modules, tasks
from yolo_support import write_yaml

from insulator_plugins import user_code
from insulator_plugins.errors import InsulatorError

# At a quarter of these widths, rows 0 and 1 give 64 channels and row 2 gives 256, all at stride 16.
STOCK = [[-1, 1, "Conv", [256, 3, 16]], [-1, 1, "Conv", [256]], [-1, 1, "Conv", [1024]]]
DETECT = [[-1], 1, "Detect", ["nc"]]
ANCHORS = [[12, 20, 40, 24, 30, 60]]


def build(*rows, backbone=STOCK, name="mine.yaml", **keys):
    return YOLO(write_yaml(Path(name), backbone, list(rows), **{"width_multiple": 0.25, "anchors": ANCHORS} | keys))


@pytest.fixture
def told(host_log, user_file, monkeypatch):
    """All that the user reads when these rows fail."""
    monkeypatch.setattr(tasks, "Registered", modules.CBAM, raising=False)

    def read(*rows, **keys):
        host_log.clear()
        with pytest.raises(Exception) as raised:  # noqa: PT011
            build(*rows, **keys)
        return "\n".join([str(raised.value), *getattr(raised.value, "__notes__", host_log.messages)])

    return read


def offered(text):
    """The rows in a message, after the one that it quotes."""
    advice = re.split(r"row \d+ \[.*?\]: ", text, maxsplit=1)[1]
    starts = [found.start() for found in re.finditer(r"\[(-?\d+|\[[-\d, ]+\]), \d+, [A-Za-z]", advice)]
    rows = []
    for rest in (advice[start:] for start in starts):
        end = next(place for place in range(1, len(rest) + 1) if rest[:place].count("[") == rest[:place].count("]"))
        rows.append(yaml.safe_load(rest[:end]))
    return rows


@pytest.mark.parametrize(
    ("row", "cures"),
    [
        ([-1, 1, "eca", [1024]], ["ECA"]),
        ([-1, 1, "ECA_Att", [1024, 2, 1]], ["ECA"]),
        ([-1, 1, "SCSE", []], ["scSE"]),
        ([-1, 1, "Simam_v2", [1024]], ["SimAM"]),
        *(([-1, 1, name, [1024, 7]], ["TimmAttention"]) for name in ("SEAttention", "ESE", "CBAM", "CoordAtt")),
        *(([-1, 1, name, [1024]], ["TimmAttention"]) for name in ("GlobalContext", "SKAttention")),
        ([[-1, 0], 1, "CBAM", []], []),
        ([-1, 1, "Upsample", ["None", 2, "nearest"]], ["nn.Upsample"]),
        ([-1, 1, "Cnov", [64, 3]], ["Conv"]),
        ([-1, 1, "GhostBottleneck_Gate", [48, 32, 3, 1]], []),
        ([[-1, 0], 1, "BiFPN_Fusion", [256]], ["BiFPN_Concat", "BiFPN_Add"]),
        ([-1, 1, "BiFPN_Fusion", [256]], []),
        ([[-1, 0], 1, "BiFPN", []], ["BiFPN_Concat", "BiFPN_Add"]),
        ([-1, 1, "Separable", ["Conv", 64, 3, 2, "None", 1]], ["DBRCBR"]),
        ([-1, 1, "TimmAttention", []], ["TimmAttention"]),
        ([-1, 1, "Registered", [1024]], ["Registered"]),
        ([-1, 1, "Registered", [1024, 3]], ["Registered"]),
        ([-1, 1, "Registered", []], ["Registered"]),
        ([-1, 1, "nn.Conv2d", [1024, 1024, 1]], ["nn.Conv2d"]),
        ([-1, 1, "my_code.Gate", [256]], ["my_code.Gate"] * 2),
        ([[2], 1, "Detect", ["nc", "anchors"]], ["Detect", "YOLOv5Detect"]),
        ([[2], 1, "Detect", ["nc", ANCHORS * 3]], ["Detect", "YOLOv5Detect"]),
        ([[2], 1, "Segment", ["nc", "anchors", 32, 256]], ["Segment"]),
    ],
    ids=str,
)
def test_every_row_that_is_offered_builds_when_pasted_in(row, cures, told):
    rest = [] if row[0] == [2] else [DETECT]
    rows = offered(told(row, *rest))
    assert [one[2] for one in rows] == cures
    for cure in rows:
        head = build(cure, *rest).model.model[-1]
        assert cure[2] != "YOLOv5Detect" or head.head.anchor_list() == ANCHORS


@pytest.mark.parametrize(
    ("row", "count"),
    [
        *(([-1, 1, name, [512]], 2) for name in ("ECA", "scSE", "SimAM")),
        ([-1, 1, "TimmAttention", ["eca", 16]], 1),
        ([[0, 1], 1, "BiFPN_Concat", [0]], 1),
    ],
)
def test_the_arguments_that_are_offered_build(row, count, told):
    cures = re.findall(rf"{row[2]}, (\[.*?\])", told(row, DETECT))
    assert len(cures) == count
    for arguments in cures:
        build([*row[:3], yaml.safe_load(arguments)], DETECT)


def test_every_timm_block_that_is_named_builds(told):
    names = re.split(r", | and ", told([-1, 1, "TimmAttention", ["sse"]], DETECT).split("names include ")[1])
    assert len(build(*([-1, 1, "TimmAttention", [name]] for name in names), DETECT).model.model) == 4 + 9


def test_a_class_of_ones_own_builds_under_the_name_that_is_offered(told, user_file, monkeypatch):
    file, name = re.search(r"such as (\S+) in .* name it ([\w.]+)", told([-1, 1, "Halve", []], DETECT)).groups()
    user_file.rename(file)
    monkeypatch.setitem(sys.modules, "my_blocks", None)  # so that it is forgotten afterwards
    del sys.modules["my_blocks"]
    assert build([-1, 1, name, []], DETECT).model.model[3].block.out_channels == 128


def test_a_module_that_changes_the_channels_unknown_to_the_host(told, monkeypatch):
    monkeypatch.setattr(tasks, "Halve", user_code.load("my_code.Halve"), raising=False)
    assert "name it with its Python module" in told([-1, 1, "Halve", [256]], DETECT)
    assert build([-1, 1, "my_code.Halve", [256]], DETECT).model.model[3].block.out_channels == 128


@pytest.mark.parametrize("indices", [[2, 3, 4], [0, 1]])
def test_the_level_that_is_offered_exists(indices, told):
    backbone = [[-1, 1, "YOLOv5Backbone", [{"width": 4, "out_indices": indices}]]]
    (level,) = offered(told([-1, 1, "Conv", [64]], DETECT, backbone=backbone))
    build(level, [-1, 1, "Conv", [64]], DETECT, backbone=backbone)


def test_a_resnet_builds_as_it_is_and_as_advised(told):
    head = [-1, 1, "Detect", ["nc"]]

    def resnet(**settings):
        return [[-1, 1, "TimmBackbone", [{"name": "resnet10t", **settings}]]]

    assert "leave `taps` out, or give `out_indices`" in told(head, backbone=resnet(taps=[2, 3, 4]))
    assert build(head, backbone=resnet()).model.stride.tolist() == [8, 16, 32]
    choices = yaml.safe_load(re.search(r"choose from (\[.*?\])", told(head, backbone=resnet(out_indices=[5])))[1])
    assert build(head, backbone=resnet(out_indices=choices)).model.stride.tolist() == [2, 4, 8, 16, 32]


@pytest.mark.parametrize(
    ("row", "keys", "note"),
    [
        ([-1, 1, "Cnov", [8]], {}, "row 3 .*did you mean Conv"),
        ([-1, 1, "Zebra", []], {}, r"row 3 .*my_blocks\.Zebra"),
        ([9, 1, "Conv", [8]], {}, "row 3 .*not an earlier row"),
        ([-1, "Conv", [8]], {}, "row 3 .*a row is"),
        ([-1, 1, "Conv", []], {}, "row 3 .*index out of range"),
        ([-1, 1, "nn.Conv2d", [3, 8, 1]], {}, "row 3 .*to have 3 channels.*Check its"),
        ([-1, 1, "Registered", [1024]], {}, r"row 3 .*unscaled.*\[-1, 1, Registered, \[256\]\]"),
        (DETECT, {"name": "yolo11m_mine.yaml", "scales": {"n": [1, 0.25, 1024]}}, "scale m, and `scales` has n"),
        ([-1, 1, "Conv", [8]], {"activation": "Swoosh()"}, "Swoosh"),
    ],
)
def test_without_a_row_of_ours_the_error_is_the_hosts_own_with_a_note(row, keys, note, told, monkeypatch):
    def failure():
        with pytest.raises(Exception) as raised:  # noqa: PT011
            build(row, DETECT, **keys)
        return type(raised.value), raised.value.args

    assert re.search(note, told(row, DETECT, **keys))
    ours = failure()
    monkeypatch.setattr(tasks, "parse_model", inspect.unwrap(tasks.parse_model))
    monkeypatch.setattr(tasks.DetectionModel, "__init__", inspect.unwrap(tasks.DetectionModel.__init__))
    assert ours == failure()
    assert ours[0] is not InsulatorError
