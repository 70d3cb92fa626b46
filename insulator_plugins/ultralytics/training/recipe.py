"""The parts of the papers' training recipes that Ultralytics has no argument for."""

from dataclasses import dataclass
from typing import Any

from ultralytics.data import build_dataloader
from ultralytics.utils import LOCAL_RANK

from insulator_plugins.errors import InsulatorError
from insulator_plugins.nn.pretrained import is_random
from insulator_plugins.ultralytics.arguments import RECIPE_KEY
from insulator_plugins.ultralytics.host import log
from insulator_plugins.ultralytics.layers import plugin_head


@dataclass
class Recipe:
    """The fields after `model` are `arguments.TRAINING_ARGUMENTS`."""

    trainer: Any
    model: Any
    freeze_epochs: int = 0
    freeze_batch: int | None = None
    smooth_labels: float = 0.0
    warmup_start: float = 0.0
    linear_bias_lr: bool = False
    cpu_bf16: bool = False
    box_loss: str | None = None  # the criterion reads it

    def __post_init__(self) -> None:
        self._check()
        self.frozen: bool | None = None
        self.usual_loader = self.current_loader = self.trainer.train_loader
        self.optimizer: Any = None
        self.always_frozen = list(self.trainer.freeze_layer_names)
        self.backbone = self.model.model[: len(self.model.yaml["backbone"])]
        if self.freeze_epochs and not self.trainer.resume:
            self._never_freeze_random_weights()
        if self.smooth_labels:
            plugin_head(self.model).label_smoothing = self.smooth_labels

    def begin_epoch(self) -> None:
        if self.trainer.train_loader is not self.current_loader:
            self._follow_smaller_batch()
        if self.warmup_start and self.trainer.optimizer is not self.optimizer:  # older hosts rebuild it with the loader
            self.optimizer = self.trainer.optimizer
            self.optimizer.register_step_pre_hook(self._lift_warmup)
        if self.linear_bias_lr:
            self._make_bias_linear()
        frozen = self.trainer.epoch < self.freeze_epochs
        if self.freeze_epochs and frozen != self.frozen:
            self._freeze_backbone(frozen)
            self._switch_loader(frozen)
            self.frozen, self.current_loader = frozen, self.trainer.train_loader
            batch = self.trainer.train_loader.batch_size * max(self.trainer.world_size, 1)
            log(f"Epoch {self.trainer.epoch + 1}: backbone {'frozen' if frozen else 'training'}, batch {batch}")

    def _never_freeze_random_weights(self) -> None:
        arguments = self.trainer.args
        if is_random(
            self.backbone, any(str(start).endswith(".pt") for start in (arguments.model, arguments.pretrained))
        ):
            log("The backbone has no trained weights, so it is not frozen, and trains from the first epoch.")
            self.freeze_epochs = self.model.yaml[RECIPE_KEY]["freeze_epochs"] = 0  # for resuming too

    def _follow_smaller_batch(self) -> None:
        """Out of memory, the host halves its batch and starts the epoch again. The frozen one is halved with it."""
        self.usual_loader = self.current_loader = self.trainer.train_loader
        self.frozen = None
        if self.freeze_batch:
            self.freeze_batch = max(self.freeze_batch // 2, self.trainer.batch_size)
            self.model.yaml[RECIPE_KEY]["freeze_batch"] = self.freeze_batch  # for resuming

    def _freeze_backbone(self, frozen: bool) -> None:
        # After DDP has wrapped the model. Parameters frozen before that, as by `freeze=`, are never synchronised.
        backbone = [f"model.{layer.i}." for layer in self.backbone]
        self.trainer.freeze_layer_names = self.always_frozen + (backbone if frozen else [])  # BatchNorm obeys it
        for name, parameter in self.model.named_parameters():
            parameter.requires_grad_(not any(prefix in name for prefix in self.trainer.freeze_layer_names))

    def _switch_loader(self, frozen: bool) -> None:
        """The trainer numbers its steps by the usual loader's length, which no epoch may exceed."""
        trainer = self.trainer
        if frozen and self.freeze_batch:
            batch = self.freeze_batch // max(trainer.world_size, 1)
            dataset, workers = self.usual_loader.dataset, trainer.args.workers
            trainer.train_loader = build_dataloader(dataset, batch, workers, not trainer.args.rect, LOCAL_RANK)
        elif self.frozen and self.freeze_batch:
            trainer.train_loader = self.usual_loader
            trainer.train_loader.reset()  # its workers hold the dataset as it was, perhaps with mosaic still on

    def _make_bias_linear(self) -> None:
        trainer = self.trainer
        for index, group in enumerate(trainer.optimizer.param_groups):
            if group.get("param_group") == "bias":
                trainer.scheduler.lr_lambdas[index] = lambda epoch: 1 - (1 - trainer.args.lrf) * epoch / trainer.epochs

    def _lift_warmup(self, optimizer: Any, *_: Any) -> None:
        """The host ramps weights up from zero. This starts the ramp higher, and changes nothing after it."""
        for group in optimizer.param_groups:
            if group.get("param_group") != "bias":
                target = group["initial_lr"] * self.trainer.lf(self.trainer.epoch)
                group["lr"] += self.warmup_start * (target - group["lr"])

    def _check(self) -> None:
        batch = self.trainer.batch_size
        rules = {
            "freeze_epochs": (type(self.freeze_epochs) is int and self.freeze_epochs >= 0, "a whole number"),
            "freeze_batch": (
                self.freeze_batch is None or (type(self.freeze_batch) is int and self.freeze_batch >= batch),
                f"at least batch, which is {batch}",
            ),
            "smooth_labels": (_is_fraction(self.smooth_labels), "from 0 to below 1"),
            "warmup_start": (_is_fraction(self.warmup_start), "from 0 to below 1"),
            "linear_bias_lr": (isinstance(self.linear_bias_lr, bool), "True or False"),
            "cpu_bf16": (isinstance(self.cpu_bf16, bool), "True or False"),
        }
        for name, (holds, expected) in rules.items():
            if not holds:
                raise InsulatorError(f"{name} is {getattr(self, name)!r}; it must be {expected}")
        if self.smooth_labels and plugin_head(self.model) is None:
            raise InsulatorError("smooth_labels needs one of this package's heads; the stock loss has no smoothing")


def _is_fraction(value: Any) -> bool:
    return isinstance(value, (int, float)) and 0 <= value < 1
