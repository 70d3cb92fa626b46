# YOLOv5m with BottleneckCSP and the anchor head.
paper: {name: YOLOv5, row: YOLOv5m, megabytes: 83.2}
nc: 2
backbone:
  - [-1, 1, YOLOv5Backbone, [{width: 48, depth: 2}]]
head:
  - [-1, 1, YOLOv5Neck, [{depth: 2}]]
  - [-1, 1, YOLOv5Detect, [nc]]
