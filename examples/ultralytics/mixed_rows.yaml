# Plugin blocks and stock layers, mixed freely. Train it with: yolo train model=mixed_rows.yaml data=...
nc: 3
soft_nms: true
backbone:
  # [from, repeats, module, arguments]. Input channels are never written: they come from the input.
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, DBRCBR, [32, 3, 2]] # output channels, kernel, stride
  - [-1, 1, DBRCBR, [64, 3, 2]]
  - [-1, 1, C2f, [64, true]]
  - [-1, 1, scSE, []] # 4, stride 8
  - [-1, 1, DBRCBR, [128, 3, 2]]
  - [-1, 2, BCSP, [128]]
  - [-1, 1, ECA, []] # 7, stride 16
  - [-1, 1, DBRCBR, [256, 3, 2]]
  - [-1, 1, SPPF, [256, 5]]
  - [-1, 1, ECA, [{kernel_size: 3}]] # 10, stride 32
head:
  - [[4, 7, 10], 1, BiFPN, [{width: 64, repeats: 2}]]
  - [-1, 1, YOLOv5Detect, [nc, {anchors: auto}]]
