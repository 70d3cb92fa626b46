"""The register of the trained weights that ship with the package. No other code names one of them."""

from dataclasses import dataclass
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
    sha256="a3acadf6ef5748f45ce5e3223e0b4fa4c49cf1400c4e327bd57d9cbf711a15cc",
    classes=("insulator", "broken", "pollution-flashover"),
    image_size=640,
    data="232 photos of IDD",
    credit="IDD: Zheng, Wu, Zhang, Wang and Xu, Sensors 22(22), 8801, 2022, CC BY 4.0.",
    limits="knows close-ups of porcelain insulators. On others, fine-tune it before you trust it.",
)

WEIGHTS = {weights.name: weights for weights in (_LITE,)}
DEFAULT_FOR_INSPECTION = _LITE.name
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
