import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from insulator_plugins.imaging.strips import Output
from insulator_plugins.nn.string_reader import StringReader
from pretraining.reader import training
from pretraining.reader.batches import Augmenter
from pretraining.reader.drawn import draw_strip
from pretraining.reader.rendered import render_strip
from pretraining.reader.shards import load_shards, make_shards
from pretraining.reader.strips import HEIGHT, RADIUS, WIDTH, Disc


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strips")
    make_shards(folder, [], count=2, size=2, workers=1, seconds=600)
    return load_shards(folder, "cpu")


@pytest.mark.parametrize("make", [render_strip, draw_strip])
def test_a_disc_covers_the_background_where_its_table_says_and_a_missing_one_does_not(make):
    covers = {False: [], True: []}
    for seed in range(40):
        strip = make(np.random.default_rng(seed))
        if strip.is_rod or strip.tilt > 0.3:
            continue
        for x, y, radius, is_missing, *_ in strip.discs[0, :, : Disc.SHARE_SEEN]:
            if RADIUS < x < WIDTH - RADIUS and RADIUS < y < HEIGHT - RADIUS:
                rows = [int(y - 0.62 * radius), int(y + 0.62 * radius)]
                covers[bool(is_missing)].append((strip.layers[3:, rows, int(x)].min(0) < 230).all())
    assert np.mean(covers[False]) > 0.8
    assert np.mean(covers[True]) < 0.35


def test_a_batch_is_made_on_the_device_of_its_strips(stored):
    batch = Augmenter({name: tensor.to("meta") for name, tensor in stored.items()}, 3)()
    assert [part.device.type for part in batch] == ["meta"] * 3
    assert batch.targets.shape == StringReader().to("meta")(batch.pictures).shape == (3, len(Output), 96)


def test_an_interrupted_run_goes_on_from_its_last_save(stored, tmp_path):
    out, lines = tmp_path / "reader.safetensors", []

    def interrupt(line):
        if line.startswith("step 3"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        training.train(stored, out, steps=4, batch_size=2, log=interrupt)
    before = load_file(out)["out.weight"].clone()
    training.train(stored, out, steps=4, batch_size=2, log=lines.append)
    assert [line.partition(",")[0] for line in lines] == ["step 3", "step 4"]
    after = load_file(out)
    assert after["out.weight"].dtype == torch.float16
    assert not torch.equal(before, after["out.weight"])
    StringReader().load_state_dict(after)
