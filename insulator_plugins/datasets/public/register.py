"""The public datasets: where each lies, and whose it is. Its split is in splits/, under the same name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PublicDataset:
    repository: str
    commit: str
    folder: str  # Where the dataset lies in that repository.
    credit: str
    class_order: tuple[str, ...] = ()
    flip_marks: str = ""  # The letters that end the names of a photo's flipped copies.

    @property
    def url(self) -> str:
        return f"{self.repository}/archive/{self.commit}.zip"

    @property
    def archive_name(self) -> str:
        """As a browser saves it."""
        return f"{self.repository.rpartition('/')[2]}-{self.commit}.zip"


PUBLIC_DATASETS = {
    "cplid": PublicDataset(
        repository="https://github.com/InsulatorData/InsulatorDataSet",
        commit="b9591e8a23cd8c393ef7efa54cc316aca7ee26da",
        folder=".",
        credit=(
            "CPLID: Tao, Zhang, Wang, Liu, Zhang and Xu, IEEE Transactions on Systems, Man, and Cybernetics: "
            "Systems, 2018. Photos from the State Grid Corporation of China. Its authors state no licence."
        ),
    ),
    "idd": PublicDataset(
        repository="https://github.com/supervisely-ecosystem/aerial-power-infrastructure-detection-train-dataset",
        commit="075c9df5ae467d81dc270f549254e9f7166ea594",
        folder="project",
        credit=(
            "IDD: Zheng, Wu, Zhang, Wang and Xu, Sensors 22(22), 8801, 2022. "
            "doi:10.6084/m9.figshare.21200986, CC BY 4.0. Downloaded from Supervisely's copy, and split anew."
        ),
        class_order=("insulator", "broken", "pollution-flashover"),  # As in the shipped weights.
        flip_marks="dhv",
    ),
}
