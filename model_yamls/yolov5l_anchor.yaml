# YOLOv5l with BottleneckCSP and the anchor head.
paper: {name: YOLOv5, row: YOLOv5l, megabytes: 182}
nc: 2
backbone:
  - [-1, 1, YOLOv5Backbone, [{width: 64, depth: 3}]]
head:
  - [-1, 1, YOLOv5Neck, [{depth: 3}]]
  - [-1, 1, YOLOv5Detect, [nc]]
