# MobileNetV2-YOLOv4 with a depthwise-separable neck and five scSE blocks.
paper: {name: MobileNet, row: Improved MobileNetV2-YOLOv4, megabytes: 45.5}
nc: 1
backbone:
  - [-1, 1, TimmBackbone, [{name: mobilenetv2_100.ra_in1k}]]
head:
  - [-1, 1, YOLOv4Neck, [{separable: true, scse_inputs: true, scse_upsampling: true, spp_depth: 5}]]
  - [-1, 1, YOLOv4Detect, [nc]]
