"""Public datasets that `data=cplid.yaml` and `data=idd.yaml` download and prepare."""

import json
from pathlib import Path

from insulator_plugins.datasets.samples import DATA_YAML, REPORT


def fetch(name: str, datasets_dir: Path) -> Path:
    """The `data.yaml` of a public dataset under `datasets_dir`, which is downloaded and prepared once."""
    out = datasets_dir / name
    if _has_random_split(out):
        print(f"{out} is left as it is and not used: the shipped weights have seen photos in its val and test.")
        out = datasets_dir / f"{name}_fixed_split"
    if not (out / DATA_YAML).is_file():
        # Imported here, so that looking up a prepared dataset stays cheap.
        from insulator_plugins.datasets.public.preparing import download_and_prepare

        download_and_prepare(name, out)
    return out / DATA_YAML


def _has_random_split(folder: Path) -> bool:
    """As the first release prepared these datasets."""
    report = folder / REPORT
    return report.is_file() and json.loads(report.read_bytes()).get("split", "").startswith("Split 8:1:1")
