"""The register of the trained weights that ship with the package. No other code names one of them."""

from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Weights:
    name: str  # What users write wherever a checkpoint goes.
    sha256: str  # Of `file`.
    classes: tuple[str, ...]
    image_size: int
    data: str
    credit: str
    limits: str  # The rest of a sentence that starts with `name`.

    @property
    def file(self) -> Path:
        return (Path(__file__).with_name("shipped") / self.name).with_suffix(".safetensors")


_LITE = Weights(
    name="insulator_lite.pt",
    sha256="5c0be9637773cd2db47c2d2cb9130daa43efeefe78e1daf4fc49ccfc1b8a006c",
    classes=("insulator", "broken", "pollution-flashover"),
    image_size=640,
    data="232 photos of IDD, 516 of CPLID, 56 aerial photos and rendered scenes",
    credit=(
        "IDD: Zheng, Wu, Zhang, Wang and Xu, Sensors 22(22), 8801, 2022, CC BY 4.0. "
        "CPLID: Tao, Zhang, Wang, Liu, Zhang and Xu, IEEE Trans. SMC: Systems, 2018, no terms stated. "
        "Aerial photos: Dennis Baldwin, CC0, and Piero Toffanin, BSD-2-Clause."
    ),
    limits=(
        "knows close-ups of damaged porcelain from photos, and missing glass discs from rendered scenes alone. "
        "It can miss a disc at a string's end, and mark fittings. It does not certify a line as sound."
    ),
)
_BASE = replace(  # lite's teacher, trained on the same data
    _LITE, name="insulator_base.pt", sha256="309d81d7647165e1e169da4a3ea76dc2595eda0f4d2698ce07105087d51d2510"
)

# No detector, so it is not among WEIGHTS: `inspect` runs it on the strings that a detector finds.
STRING_READER = Weights(
    name="string_reader",
    sha256="995b5b238331ae85df6bbc58ae8ede80c8a3351a67c6f0aff438ac56edca79b1",
    classes=("missing-disc",),
    image_size=48,  # The height of a strip.
    data="rendered and drawn strings, over backgrounds from the training photos of IDD and CPLID and 56 aerial photos",
    credit=_LITE.credit,
    limits="has seen no real string. It finds no chips or burns, and can miss the disc at a string's very end.",
)

WEIGHTS = {weights.name: weights for weights in (_LITE, _BASE)}
DEFAULT_FOR_INSPECTION = _BASE.name
DEFAULT_FOR_FINE_TUNING = _LITE.name


def list_weights() -> list[Weights]:
    """A record of each set of shipped weights."""
    return list(WEIGHTS.values())


def shipped(name: object) -> Weights | None:
    """The weights that go by this bare name. A local file of that name wins, as it does over a stock model."""
    weights = WEIGHTS.get(str(name))
    return None if weights is None or Path(weights.name).exists() else weights


def stored_at(path: Path) -> Path:
    return weights.file if (weights := shipped(path)) else path
