"""The trained model that ships with the package, which goes by a checkpoint's bare name."""

from pathlib import Path

NAME = "insulator_lite.pt"
WEIGHTS = Path(__file__).with_name("insulator_lite.safetensors")


def is_starter(name: object) -> bool:
    """A local file of that name wins, as it does over a stock model."""
    return str(name) == NAME and not Path(NAME).exists()


def stored_at(weights: Path) -> Path:
    return WEIGHTS if is_starter(weights) else weights
