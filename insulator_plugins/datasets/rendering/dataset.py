"""`insulator render`: many scenes, drawn on all cores, as a dataset in the layout of `insulator prepare`."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from insulator_plugins import __version__
from insulator_plugins.datasets.prepare import Prepared, write_dataset
from insulator_plugins.datasets.rendering.backgrounds import choose_cut, load_cut, split_backgrounds, training_photos
from insulator_plugins.datasets.rendering.chance import happens
from insulator_plugins.datasets.rendering.labels import CLASS_NAMES
from insulator_plugins.datasets.rendering.scenes import SIZE, render_scene
from insulator_plugins.datasets.samples import Remarks, Sample, Splits
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import require_empty_folder
from insulator_plugins.terminal import progress

RECORD = "synthetic.json"
MIN_COUNT, MAX_COUNT = 2, 100_000
MAX_THREADS = 16  # Each holds about 100 MB.
PHOTO_SHARE = 0.85  # Of the scenes, when there are photos. Drone photos seldom show sky, and painted scenes do.
# By a scene's number, so that it keeps its split in a larger set.
_SPLIT_CYCLE = ("train", "val", "test", *["train"] * 7)
_JPEG_QUALITIES = (60, 95)


class _Drawn(NamedTuple):
    split: str
    sample: Sample
    background: Path | None


def render_dataset(
    out: Path, count: int, seed: int = 0, backgrounds: Sequence[Path] = (), threads: int | None = None
) -> Prepared:
    """Each scene has strings of its own, and depends on its number, the seed and the backgrounds alone."""
    _check(out, count, seed, backgrounds)
    with TemporaryDirectory(prefix="insulator-render-") as scratch:
        remarks = Remarks(Path(scratch))
        photos = split_backgrounds([p for folder in backgrounds for p in training_photos(folder, remarks)], remarks)
        pool = ThreadPoolExecutor(threads or min(os.cpu_count() or 1, MAX_THREADS))
        try:
            jobs = [pool.submit(_draw, Path(scratch), seed, number, photos) for number in range(count)]
            scenes = [job.result() for job in progress(jobs, "Rendering synthetic scenes")]
        finally:
            pool.shutdown(cancel_futures=True)

        splits: Splits = {}
        for scene in scenes:
            splits.setdefault(scene.split, []).append(scene.sample)
        used = {scene.sample.path.name: str(scene.background) for scene in scenes if scene.background}
        account = f"Synthetic scenes from seed {seed}, {len(used):,} of {count:,} over photos."
        prepared = Prepared(out, list(CLASS_NAMES), splits, account, remarks)
        record = {"version": __version__, "count": count, "seed": seed, "backgrounds": used}
        write_dataset(prepared, {RECORD: json.dumps(record, indent=1)})
    return prepared


def _check(out: Path, count: int, seed: int, backgrounds: Sequence[Path]) -> None:
    if not MIN_COUNT <= count <= MAX_COUNT:
        raise InsulatorError(f"The count is {count:,}. It must be from {MIN_COUNT} to {MAX_COUNT:,}.")
    if seed < 0:
        raise InsulatorError(f"The seed is {seed}. It must be 0 or more.")
    for folder in backgrounds:
        if out.resolve().is_relative_to(folder.resolve()):
            raise InsulatorError(f"{out} lies inside {folder}, which is never changed. Choose a folder outside it.")
    require_empty_folder(out)


def _draw(folder: Path, seed: int, number: int, backgrounds: Splits) -> _Drawn:
    split = _SPLIT_CYCLE[number % len(_SPLIT_CYCLE)]
    # Two generators, so that the strings are the same with any backgrounds.
    for_scene, for_photo = map(np.random.default_rng, np.random.SeedSequence(seed, spawn_key=[number]).spawn(2))
    photos = backgrounds.get(split)
    cut = choose_cut(for_photo, photos, SIZE) if photos and happens(for_photo, PHOTO_SHARE) else None
    picture, boxes = render_scene(for_scene, load_cut(for_photo, cut, SIZE) if cut else None)
    path = folder / f"synthetic_{seed}_{number:05}.jpg"
    Image.fromarray(picture).save(path, quality=int(for_scene.integers(*_JPEG_QUALITIES)))
    return _Drawn(split, Sample(path, *SIZE, boxes=tuple(boxes)), cut.path if cut else None)
