"""From a public dataset's archive to a prepared dataset with the split that the shipped weights know."""

from pathlib import Path

import yaml

from insulator_plugins.datasets.classes import unify_classes
from insulator_plugins.datasets.prepare import Prepared, write_dataset
from insulator_plugins.datasets.public.archive import unpacked
from insulator_plugins.datasets.public.fixed_split import fixed_split, listed_photos
from insulator_plugins.datasets.public.register import PUBLIC_DATASETS
from insulator_plugins.datasets.reading.source import read_source
from insulator_plugins.datasets.samples import Remarks
from insulator_plugins.datasets.summary import print_summary
from insulator_plugins.errors import InsulatorError
from insulator_plugins.files import require_empty_folder, scratch_folder

SCORED_YAML = "scored.yaml"
_SCORED_LIST = "scored_test.txt"
_ACCOUNT = f"Split as for the shipped weights. In {SCORED_YAML}, test has only the photos of their published figures."


def download_and_prepare(name: str, out: Path) -> None:
    dataset, listed = PUBLIC_DATASETS[name], listed_photos(name)
    require_empty_folder(out)
    with scratch_folder(out.parent) as scratch:
        source = unpacked(dataset.url, out.parent / dataset.archive_name, scratch) / dataset.folder
        # Users cannot correct a publisher's files, so flawed items are skipped and reported.
        remarks = Remarks(source.resolve())
        samples, declared = read_source(remarks)
        samples, names = unify_classes(samples, [*dataset.class_order, *declared], {}, remarks)
        splits = fixed_split(samples, listed, dataset.flip_marks, remarks)
        if not splits.keys() >= {"train", "val"}:
            raise InsulatorError(f"The archive of {name} lacks the photos of train or val. It should be {dataset.url}")
        if missing := len(listed.keys() - {sample.path.stem for part in splits.values() for sample in part}):
            remarks.note(remarks.source, f"{missing:,} listed photos are missing, so scores will differ from ours")
        prepared = Prepared(out, names, splits, _ACCOUNT, remarks)
        write_dataset(prepared, _scored_files(prepared, listed))
    print_summary(prepared)
    print(dataset.credit)


def _scored_files(prepared: Prepared, listed: dict[str, str]) -> dict[str, str]:
    scored = [sample.file_name for sample in prepared.splits.get("test", []) if sample.path.stem in listed]
    data = {"train": "images/train", "val": "images/val", "test": _SCORED_LIST, "names": prepared.names}
    return {
        _SCORED_LIST: "".join(f"./images/test/{name}\n" for name in scored),
        SCORED_YAML: yaml.safe_dump(data, sort_keys=False),
    }
