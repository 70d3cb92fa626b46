# insulator_lite, with the block before each level of its head.
nc: 3
backbone:
  - [-1, 1, TimmBackbone, [{name: mobilenetv4_conv_small.e2400_r224_in1k}]]
head:
  - [-1, 1, BiFPN, [{width: 96, repeats: 2, activation: relu}]] # 1
  - [1, 1, Level, [P3]]
  - [-1, 1, my_blocks.CoordAtt, [{start_as_identity: true}]] # 3
  - [1, 1, Level, [P4]]
  - [-1, 1, my_blocks.CoordAtt, [{start_as_identity: true}]] # 5
  - [1, 1, Level, [P5]]
  - [-1, 1, my_blocks.CoordAtt, [{start_as_identity: true}]] # 7
  - [[3, 5, 7], 1, TaskAlignedDetect, [nc]]
