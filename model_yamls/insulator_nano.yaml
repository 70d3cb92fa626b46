# insulator_lite, cut down for speed: a shorter backbone, a narrower neck and a shallower head.
# No trained weights ship for it. `pretraining/` has its run.
nc: 3
soft_nms: true
backbone:
  - [-1, 1, NanoBackbone, []]
head:
  - [-1, 1, BiFPN, [{width: 64, repeats: 1, activation: relu}]]
  - [-1, 1, TaskAlignedDetect, [nc, {width: 32, depth: 1}]]
