# YOLOv5s with BottleneckCSP and the anchor head.
paper: {name: YOLOv5, row: YOLOv5s, megabytes: 27.8}
nc: 2
backbone:
  - [-1, 1, YOLOv5Backbone, [{width: 32, depth: 1}]]
head:
  - [-1, 1, YOLOv5Neck, [{depth: 1}]]
  - [-1, 1, YOLOv5Detect, [nc]]
