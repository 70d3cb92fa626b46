"""A yardstick that, like the starter model, has an ImageNet trunk, but is made of stock Ultralytics rows alone."""

from torch import nn

TRUNK = [-1, 1, "TorchVision", [320, "mobilenet_v2", None, True, 2, True]]  # no weights; every block's output
UP = [-1, 1, "nn.Upsample", [None, 2, "nearest"]]


def _down(width: int) -> list:
    return [-1, 1, "Conv", [width, 3, 2]]


def _merge(resample: list, lateral: int, width: int) -> list[list]:
    return [resample, [[-1, lateral], 1, "Concat", [1]], [-1, 1, "C3k2", [width, False]]]


def network() -> dict:
    levels = [[0, 1, "Index", [width, block]] for width, block in ((32, 7), (96, 14), (320, 18))]
    pan = [*_merge(UP, 2, 128), *_merge(UP, 1, 64), *_merge(_down(64), 7, 128), *_merge(_down(128), 4, 192)]
    return {
        "nc": 3,
        "backbone": [TRUNK, *levels, [-1, 1, "SPPF", [192, 5]]],
        "head": [*pan, [[10, 13, 16], 1, "Detect", ["nc"]]],
    }


def load_imagenet(trunk: nn.Module) -> None:
    """timm names the tensors unlike torchvision, but keeps them in the same order. Its classifier comes last."""
    import timm

    weights = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True).state_dict().values()
    trunk.load_state_dict(dict(zip(trunk.state_dict(), weights, strict=False)))
