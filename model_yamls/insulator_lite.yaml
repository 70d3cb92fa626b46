# Our own small model: MobileNetV4, a narrow BiFPN and a task-aligned head.
# ReLU is its only activation and it has no gates, which suits INT8.
nc: 3
soft_nms: true
backbone:
  - [-1, 1, TimmBackbone, [{name: mobilenetv4_conv_small.e2400_r224_in1k}]]
head:
  - [-1, 1, BiFPN, [{width: 96, repeats: 2, activation: relu}]]
  - [-1, 1, TaskAlignedDetect, [nc]]
