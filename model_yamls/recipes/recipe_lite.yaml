# For a few hundred photos, from an ImageNet trunk: yolo train model=insulator_lite.yaml cfg=recipe_lite.yaml data=...
imgsz: 640
epochs: 120
batch: 4 # a few hundred photos need the steps
nbs: 4
optimizer: AdamW
lr0: 0.001
momentum: 0.9
warmup_bias_lr: 0.0
flipud: 0.5
scale: [0.65, 1.6] # zooming out further would leave defects a few pixels wide
