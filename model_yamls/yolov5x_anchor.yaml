# YOLOv5x with BottleneckCSP and the anchor head.
paper: {name: YOLOv5, row: YOLOv5x, megabytes: 340}
nc: 2
backbone:
  - [-1, 1, YOLOv5Backbone, [{width: 80, depth: 4}]]
head:
  - [-1, 1, YOLOv5Neck, [{depth: 4}]]
  - [-1, 1, YOLOv5Detect, [nc]]
