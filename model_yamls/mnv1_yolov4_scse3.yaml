# mnv1_yolov4_scse with scSE on the three backbone outputs only.
paper: {name: MobileNet, row: Improved with 3 scSE, megabytes: 57.6}
nc: 1
backbone:
  - [-1, 1, MobileNetV1, []]
head:
  - [-1, 1, YOLOv4Neck, [{separable: true, scse_inputs: true, scse_upsampling: false, spp_depth: 5}]]
  - [-1, 1, YOLOv4Detect, [nc]]
