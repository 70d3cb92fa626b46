# YOLOv4, the baseline of both papers.
paper: {name: MobileNet, row: YOLOv4, megabytes: 244}
nc: 1
backbone:
  - [-1, 1, CSPDarknet53, []]
head:
  - [-1, 1, YOLOv4Neck, [{separable: false, scse_inputs: false, scse_upsampling: false, spp_depth: 3, activation: leaky}]]
  - [-1, 1, YOLOv4Detect, [nc]]
