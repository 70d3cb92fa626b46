# YOLOv5s with a four-level BiFPN and Soft-NMS. Image sides divide by 64.
paper: {name: YOLOv5, row: Ours2, megabytes: 74.6}
nc: 2
soft_nms: true
backbone:
  - [-1, 1, YOLOv5Backbone, [{num_levels: 4}]]
head:
  - [-1, 1, BiFPN, [{width: 384, repeats: 3}]]
  - [-1, 1, YOLOv5Detect, [nc]]
