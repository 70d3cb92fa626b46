# A larger trunk with attention, under a dense neck. The narrower head keeps it to YOLO11n's FLOPs.
nc: 3
soft_nms: true
backbone:
  - [-1, 1, TimmBackbone, [{name: mobilenetv3_large_100.ra_in1k}]]
head:
  - [-1, 1, YOLOv5Neck, []]
  - [-1, 1, TaskAlignedDetect, [nc, {width: 48}]]
