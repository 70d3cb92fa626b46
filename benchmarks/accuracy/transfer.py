"""What a model finds in a dataset with other class names, at `yolo predict`'s default settings.

    python -m benchmarks.accuracy.transfer DATASET WEIGHTS SPLIT

In both, every class but `insulator` counts as a defect.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.accuracy.predictions import Boxes, hits, labelled_and_found


def as_defects(boxes: Boxes) -> Boxes:
    return boxes._replace(names=np.where(boxes.names == "insulator", "insulator", "defect"))


if __name__ == "__main__":
    labels, found, alarms = Counter(), Counter(), []
    for photo in labelled_and_found(sys.argv[2], Path(sys.argv[1]), sys.argv[3]):
        labelled, detected = map(as_defects, photo)
        labels.update(labelled.names)
        found.update(labelled.names[np.unique(hits(labelled, detected))])
        if "defect" not in labelled.names:
            alarms.append("defect" in detected.names)
    for name, count in labels.items():
        print(f"{name}: {found[name]} of {count} found")
    print(f"a defect marked in {sum(alarms)} of {len(alarms)} healthy photos")
