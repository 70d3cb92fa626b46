# YOLOv3's network and anchors, trained with the YOLOv4 loss.
paper: {name: YOLOv5, row: YOLOv3, megabytes: 235}
nc: 2
backbone:
  - [-1, 1, Darknet53, []]
head:
  - [-1, 1, YOLOv3FPN, []]
  - [-1, 1, YOLOv4Detect, [nc, {anchors: [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]]}]]
