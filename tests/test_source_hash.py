import sys
from types import SimpleNamespace

import pytest

from insulator_plugins.source_hash import source_hash

FILES = {
    "blocks.py": '''"""Mine."""
from torch.nn import ReLU as Act, Module
from helpers import pad
import constants

SCALE = 2

class Base(Module):
    bias = 1

class Block(Base):
    """A block."""
    def forward(self, x):  # a comment
        from parts.gates import gate
        return Act()(gate(pad(x))) * SCALE * constants.GAIN

Block.shift = 3

class Other(Module):
    size = 4

if __name__ == "__main__":
    print(Block(), 5)
''',
    "helpers.py": "def pad(x):\n    return x + 6\n\ndef unused():\n    return 7\n",
    "constants.py": "GAIN = 8\n",
    "parts/gates.py": "from .inner import *\n",
    "parts/inner.py": "def gate(x):\n    return x * 9\n",
}


@pytest.mark.parametrize(
    ("old", "new", "is_noticed"),
    [
        *((number, "0", True) for number in "123689"),
        ("ReLU", "SiLU", True),
        *((number, "0", False) for number in "457"),
        ("A block.", "The block.", False),
        ("# a comment", "", False),
        ("import ReLU", "import GELU, ReLU", False),
        ("SCALE = 2", "class New:\n    pass\n\n\nSCALE  =  2", False),
    ],
)
def test_only_what_the_block_uses_counts(old, new, is_noticed, tmp_path, monkeypatch):
    def hashed(folder, edit):
        (folder / "parts").mkdir(parents=True)
        for name, text in FILES.items():
            (folder / name).write_text(edit(text), "utf-8")
        monkeypatch.setitem(sys.modules, "blocks", SimpleNamespace(__file__=str(folder / "blocks.py")))
        return source_hash("blocks.Block")

    assert "".join(FILES.values()).count(old) == 1
    before, after = hashed(tmp_path / "a", str), hashed(tmp_path / "b", lambda text: text.replace(old, new))
    assert (before != after) == is_noticed
