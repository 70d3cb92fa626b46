# YOLOv4's dense neck on MobileNetV2.
paper: {name: MobileNet, row: MobileNetV2-YOLOv4, megabytes: 148}
nc: 1
backbone:
  - [-1, 1, TimmBackbone, [{name: mobilenetv2_100.ra_in1k}]]
head:
  - [-1, 1, YOLOv4Neck, [{separable: false, scse_inputs: false, scse_upsampling: false, spp_depth: 3}]]
  - [-1, 1, YOLOv4Detect, [nc]]
