# YOLOv4's dense neck on MobileNetV1.
paper: {name: MobileNet, row: MobileNetV1-YOLOv4, megabytes: 155}
nc: 1
backbone:
  - [-1, 1, MobileNetV1, []]
head:
  - [-1, 1, YOLOv4Neck, [{separable: false, scse_inputs: false, scse_upsampling: false, spp_depth: 3}]]
  - [-1, 1, YOLOv4Detect, [nc]]
