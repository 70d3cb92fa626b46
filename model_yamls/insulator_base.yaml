# Our own accurate model: DINOv2 ViT-S, a BiFPN and a distribution head.
# The trunk starts from DINOv2's weights, and gets a small share of the learning rate by itself.
nc: 3
soft_nms: true
backbone:
  - [-1, 1, DinoBackbone, []]
head:
  - [-1, 1, BiFPN, [{width: 128, repeats: 2, activation: relu}]]
  - [-1, 1, DistributionDetect, [nc]]
