# mnv1_yolov4_scse with scSE after the two upsamplings only.
paper: {name: MobileNet, row: Improved with 2 scSE, megabytes: 52}
nc: 1
backbone:
  - [-1, 1, MobileNetV1, []]
head:
  - [-1, 1, YOLOv4Neck, [{separable: true, scse_inputs: false, scse_upsampling: true, spp_depth: 5}]]
  - [-1, 1, YOLOv4Detect, [nc]]
