# Our own accurate model: DINOv2 ViT-S, a BiFPN and a distribution head. Train it with imagenet=True, which here
# takes DINOv2's weights. The trunk gets a small share of the learning rate by itself.
nc: 3
soft_nms: true
backbone:
  - [-1, 1, DinoBackbone, [{pretrained: false}]]
head:
  - [-1, 1, BiFPN, [{width: 128, repeats: 2, activation: relu}]]
  - [-1, 1, DistributionDetect, [nc]]
