"""Public datasets that `data=cplid.yaml` and `data=idd.yaml` download and prepare."""

from dataclasses import dataclass
from pathlib import Path

from insulator_plugins.datasets.samples import DATA_YAML
from insulator_plugins.files import scratch_folder


@dataclass(frozen=True)
class PublicDataset:
    url: str  # Of a repository's ZIP archive.
    folder: str  # Where the dataset lies in that repository.
    credit: str
    class_order: tuple[str, ...] = ()


PUBLIC_DATASETS = {
    "cplid": PublicDataset(
        url="https://github.com/InsulatorData/InsulatorDataSet/archive/HEAD.zip",
        folder=".",
        credit=(
            "CPLID: Tao, Zhang, Wang, Liu, Zhang and Xu, IEEE Transactions on Systems, Man, and Cybernetics: "
            "Systems, 2018. Photos from the State Grid Corporation of China. Its authors state no licence."
        ),
    ),
    "idd": PublicDataset(
        url=(
            "https://github.com/supervisely-ecosystem/aerial-power-infrastructure-detection-train-dataset"
            "/archive/075c9df5ae467d81dc270f549254e9f7166ea594.zip"
        ),
        folder="project",
        credit=(
            "IDD: Zheng, Wu, Zhang, Wang and Xu, Sensors 22(22), 8801, 2022. "
            "doi:10.6084/m9.figshare.21200986, CC BY 4.0. Downloaded from Supervisely's copy, and split anew."
        ),
        class_order=("insulator", "broken", "pollution-flashover"),  # As in the shipped weights.
    ),
}


def fetch(name: str, datasets_dir: Path) -> Path:
    """The `data.yaml` of a public dataset under `datasets_dir`, which is downloaded and prepared once."""
    out = datasets_dir / name
    if not (out / DATA_YAML).is_file():
        _download_and_prepare(PUBLIC_DATASETS[name], out)
    return out / DATA_YAML


def _download_and_prepare(dataset: PublicDataset, out: Path) -> None:
    # Imported here, so that looking up a name or a prepared dataset stays cheap.
    from insulator_plugins.datasets.prepare import prepare
    from insulator_plugins.datasets.public.download import download_folder
    from insulator_plugins.datasets.splitting import DEFAULT_SHARES
    from insulator_plugins.datasets.summary import print_summary
    from insulator_plugins.files import require_empty_folder

    require_empty_folder(out)
    with scratch_folder(out.parent) as scratch:
        source = download_folder(dataset.url, Path(scratch)) / dataset.folder
        # Users cannot correct a publisher's files, so flawed items are skipped and reported.
        prepared = prepare(source, out, shares=DEFAULT_SHARES, skip_invalid=True, class_order=dataset.class_order)
    print_summary(prepared)
    print(dataset.credit)
