# The yardstick's trunk, less its last block, under a dense neck. It keeps to YOLO11n's FLOPs.
nc: 3
soft_nms: true
backbone:
  - [-1, 1, TimmBackbone, [{name: mobilenetv2_100.ra_in1k, taps: [2, 4, 5]}]]
head:
  - [-1, 1, YOLOv5Neck, []]
  - [-1, 1, TaskAlignedDetect, [nc]]
