"""The shipped models as plain torch modules, for use without a host."""

from dataclasses import replace

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn import PretrainedBackbone
from insulator_plugins.zoo import safetensors
from insulator_plugins.zoo.specs import Detector, list_models, read_spec
from insulator_plugins.zoo.weights import WEIGHTS


def create_model(name: str, *, num_classes: int | None = None, pretrained: bool | str = False) -> Detector:
    """A module from RGB images in [0, 1] to raw maps, which its `head.decode` and `head.loss` read.

    Args:
        name: one of `list_models()`, untrained; or the name of one of `list_weights()`, trained and in eval mode.
        num_classes: of an untrained model. By default, its YAML's.
        pretrained: for an untrained model with a timm trunk: True for its ImageNet weights, or a file of them.
    """
    if name in WEIGHTS:
        trained = safetensors.read(WEIGHTS[name].file)
        if pretrained or num_classes not in (None, trained.spec.num_classes):
            raise InsulatorError(f"{name} is trained already, on {trained.class_names}; give its name alone")
        model = Detector(trained.spec)
        model.load_state_dict(trained.weights)
        return model.eval()
    if name not in list_models():
        raise InsulatorError(f"there is no model {name!r}; choose from {', '.join([*list_models(), *WEIGHTS])}")
    spec = read_spec(name)
    model = Detector(spec if num_classes is None else replace(spec, num_classes=num_classes))
    if pretrained:
        if not isinstance(model.backbone, PretrainedBackbone):
            raise InsulatorError(f"{name} has no trunk with pretrained weights")
        model.backbone.load_pretrained(pretrained)
    return model
