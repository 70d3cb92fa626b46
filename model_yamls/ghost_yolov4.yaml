# YOLOv4's dense neck on GhostNet.
paper: {name: MobileNet, row: GhostNet-YOLOv4, megabytes: 150}
nc: 1
backbone:
  - [-1, 1, TimmBackbone, [{name: ghostnet_100.in1k}]]
head:
  - [-1, 1, YOLOv4Neck, [{separable: false, scse_inputs: false, scse_upsampling: false, spp_depth: 3}]]
  - [-1, 1, YOLOv4Detect, [nc]]
