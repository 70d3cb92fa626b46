# MobileNetV1-YOLOv4 with a depthwise-separable neck and five scSE blocks.
paper: {name: MobileNet, row: Improved MobileNetV1-YOLOv4, megabytes: 57.9}
nc: 1
backbone:
  - [-1, 1, MobileNetV1, []]
head:
  - [-1, 1, YOLOv4Neck, [{separable: true, scse_inputs: true, scse_upsampling: true, spp_depth: 5}]]
  - [-1, 1, YOLOv4Detect, [nc]]
