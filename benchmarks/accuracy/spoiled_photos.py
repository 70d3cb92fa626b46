"""Whether `insulator inspect` calls a damaged string clean once its photo is blurred, dark or taken from afar.

python -m benchmarks.accuracy.spoiled_photos SET [WEIGHTS]

SET is as in benchmarks.accuracy.inspection. Only its photos with a labelled defect are used.
"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import ImageEnhance, ImageFilter

from benchmarks.accuracy.inspection import read_set
from insulator_plugins.imaging.photos import open_photo
from insulator_plugins.inference.model import load_model
from insulator_plugins.inspection import inspect_flight
from insulator_plugins.zoo.weights import DEFAULT_FOR_INSPECTION

SPOILERS = {
    "blurred by 4 px": lambda photo: photo.filter(ImageFilter.GaussianBlur(4)),
    "shaken by 21 px": lambda photo: photo.filter(ImageFilter.BoxBlur((10, 0))),
    "at 1/25 of the brightness": lambda photo: ImageEnhance.Brightness(photo).enhance(1 / 25),
    "at 1/4 of the size": lambda photo: photo.reduce(4),
    "at 1/8 of the size": lambda photo: photo.reduce(8),
}


def main(labelled_set: str, weights: str = DEFAULT_FOR_INSPECTION) -> None:

    model = load_model(Path(weights))
    damaged = [photo for photo, labels in read_set(labelled_set, model).items() if labels]
    print("| photos | statuses |\n|---|---|")
    for name, spoil in SPOILERS.items():
        with TemporaryDirectory() as card:
            for number, photo in enumerate(damaged):
                spoil(open_photo(photo)).save(Path(card, f"{number}.jpg"), quality=92)
            results = inspect_flight(card, Path(card, "report"), model=model).photos
            statuses = Counter(result.status for result in results)
        print(
            f"| {name} |", ", ".join(f"{count} `{status}`" for status, count in statuses.most_common()), "|", flush=True
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
