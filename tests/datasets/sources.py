"""Small labelled sources in every format, and ways to look at what `prepare` makes of them."""

import json
import zlib

import numpy as np
from PIL import Image

from insulator_plugins.datasets.reading.source import read_source
from insulator_plugins.datasets.samples import Remarks

WIDTH, HEIGHT = 80, 40
NAMES = ["insulator", "broken"]
BOXES = [("insulator", 10, 5, 50, 30), ("broken", 20, 10, 30, 20)]


def picture(seed, size=(WIDTH, HEIGHT)):
    colours = np.random.default_rng(zlib.crc32(str(seed).encode())).integers(0, 256, (4, 6, 3), np.uint8)
    return Image.fromarray(colours).resize(size, Image.Resampling.BICUBIC)


def write(root, files):
    """Text, bytes, JSON or a picture for each path; None gives a photo unlike any other."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            content = picture(name)
        if isinstance(content, Image.Image):
            content.save(path, quality=90)
        elif isinstance(content, dict):
            path.write_text(json.dumps(content), encoding="utf-8")
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def voc(boxes=BOXES, size=(WIDTH, HEIGHT), filename="a.jpg"):
    objects = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
        for name, x1, y1, x2, y2 in boxes
    )
    size = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>" if size else ""
    return f"<annotation><filename>{filename}</filename>{size}\n{objects}</annotation>"


def yolo(boxes=BOXES):
    return "".join(
        f"{NAMES.index(name)} {(x1 + x2) / 2 / WIDTH} {(y1 + y2) / 2 / HEIGHT} "
        f"{(x2 - x1) / WIDTH} {(y2 - y1) / HEIGHT}\n"
        for name, x1, y1, x2, y2 in boxes
    )


def coco(*file_names, **changes):
    """As Roboflow writes it: ids from 0, and a parent category that no box has."""
    return {
        "categories": [{"id": i, "name": name} for i, name in enumerate(["all", *NAMES])],
        "images": [{"id": i, "file_name": n, "width": WIDTH, "height": HEIGHT} for i, n in enumerate(file_names)],
        "annotations": [
            {
                "image_id": i,
                "category_id": NAMES.index(name) + 1,
                "bbox": [x1, y1, x2 - x1, y2 - y1],
                **changes,
            }
            for i in range(len(file_names))
            for name, x1, y1, x2, y2 in BOXES
        ],
    }


def labelme(shape_type="rectangle"):
    shapes = []
    for name, x1, y1, x2, y2 in BOXES:
        points = [[x1, y1], [x2, y2]] if shape_type == "rectangle" else [[x1, y2], [x2, y2], [x1 + 1, y1]]
        shapes.append({"label": name, "shape_type": shape_type, "points": points})
    return {"shapes": shapes, "imagePath": "..\\photos\\a.jpg", "imageWidth": WIDTH, "imageHeight": HEIGHT}


def supervisely(geometry="rectangle"):
    objects = [
        {"classTitle": name, "geometryType": geometry, "points": {"exterior": [[x1, y1], [x2 - 1, y2 - 1]]}}
        for name, x1, y1, x2, y2 in BOXES
    ]
    return {"size": {"width": WIDTH, "height": HEIGHT}, "objects": objects}


def voc_files(count, folder="."):
    return {f"{folder}/{i}{end}": content for i in range(count) for end, content in ((".jpg", None), (".xml", voc()))}


def read(root, files=None):
    """The samples of a source by their paths, and the remarks."""
    remarks = Remarks(write(root, files or {}).resolve())
    samples, _ = read_source(remarks)
    return {remarks.name(sample.path): sample for sample in samples}, remarks


def upright_boxes(sample):
    """Names and edges, without outlines."""
    return [(box.name, *box.edges) for box in sample.boxes]


def causes(remarks):
    return "\n".join(f"{file}: {cause}" for file, cause in remarks)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
