# YOLOv5s with ECA and Soft-NMS.
paper: {name: YOLOv5, row: Ours1, megabytes: 28.1}
nc: 2
soft_nms: true
backbone:
  - [-1, 1, YOLOv5Backbone, [{eca: true}]]
head:
  - [-1, 1, YOLOv5Neck, []]
  - [-1, 1, YOLOv5Detect, [nc]]
