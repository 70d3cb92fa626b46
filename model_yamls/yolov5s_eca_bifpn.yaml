# YOLOv5s with ECA, a four-level BiFPN and Soft-NMS. Image sides divide by 64.
paper: {name: YOLOv5, row: Ours3, megabytes: 74.8}
nc: 2
soft_nms: true
backbone:
  - [-1, 1, YOLOv5Backbone, [{num_levels: 4, eca: true}]]
head:
  - [-1, 1, BiFPN, [{width: 384, repeats: 3}]]
  - [-1, 1, YOLOv5Detect, [nc]]
