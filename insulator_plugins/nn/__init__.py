"""The networks, in plain torch.

Ultralytics pickles class paths into checkpoints, so these modules' paths and their classes' attributes are
part of the stored format.
"""

from insulator_plugins import activation
from insulator_plugins.nn.anchor_free_head import AnchorFreeHead
from insulator_plugins.nn.anchor_heads import AnchorHead, YOLOv4Head, YOLOv5Head
from insulator_plugins.nn.attention import ECA, SimAM, scSE
from insulator_plugins.nn.bifpn import BiFPN
from insulator_plugins.nn.blocks import BCSP, CBH, CBR, DBRCBR, SPP
from insulator_plugins.nn.darknet import CSPDarknet53, Darknet53
from insulator_plugins.nn.dino_backbone import DinoBackbone
from insulator_plugins.nn.distribution_head import DistributionHead
from insulator_plugins.nn.fusion import WeightedConcat, WeightedSum
from insulator_plugins.nn.head import Head
from insulator_plugins.nn.mobilenets import NanoBackbone
from insulator_plugins.nn.pretrained import PretrainedBackbone
from insulator_plugins.nn.pyramid import Backbone, Level, Pyramid
from insulator_plugins.nn.task_aligned_head import TaskAlignedHead
from insulator_plugins.nn.timm_attention import TimmAttention
from insulator_plugins.nn.timm_backbone import MobileNetV1, TimmBackbone
from insulator_plugins.nn.yolov4_neck import YOLOv3FPN, YOLOv4Neck
from insulator_plugins.nn.yolov5 import YOLOv5Backbone, YOLOv5Neck

activation.install()  # Unpickling a checkpoint imports this module, also where no `.pth` file has run.

# The parts of a model, by the names that YAMLs and configs use.
BACKBONES: dict[str, type[Backbone]] = {
    part.__name__: part
    for part in (MobileNetV1, TimmBackbone, DinoBackbone, NanoBackbone, Darknet53, CSPDarknet53, YOLOv5Backbone)
}
NECKS: dict[str, type[Pyramid]] = {part.__name__: part for part in (YOLOv3FPN, YOLOv4Neck, YOLOv5Neck, BiFPN)}
HEADS: dict[str, type[Head]] = {
    part.__name__: part for part in (YOLOv4Head, YOLOv5Head, TaskAlignedHead, DistributionHead)
}

__all__ = [
    "BACKBONES",
    "BCSP",
    "CBH",
    "CBR",
    "DBRCBR",
    "ECA",
    "HEADS",
    "NECKS",
    "SPP",
    "AnchorFreeHead",
    "AnchorHead",
    "Backbone",
    "BiFPN",
    "CSPDarknet53",
    "Darknet53",
    "DinoBackbone",
    "DistributionHead",
    "Head",
    "Level",
    "MobileNetV1",
    "NanoBackbone",
    "PretrainedBackbone",
    "Pyramid",
    "SimAM",
    "TaskAlignedHead",
    "TimmAttention",
    "TimmBackbone",
    "WeightedConcat",
    "WeightedSum",
    "YOLOv3FPN",
    "YOLOv4Head",
    "YOLOv4Neck",
    "YOLOv5Backbone",
    "YOLOv5Head",
    "YOLOv5Neck",
    "scSE",
]
