# The YOLOv5 paper's training of its improved models, section 4.3.
imgsz: 640
epochs: 300
batch: 8
nbs: 8 # one optimizer step for each batch
cos_lr: true
linear_bias_lr: true
warmup_epochs: 5
warmup_start: 0.1
close_mosaic: 0
patience: 0 # never stop early
# The paper does not give these. With SGD, a few hundred photos hardly move a new network.
optimizer: AdamW
lr0: 0.001
lrf: 0.2
warmup_bias_lr: 0.01
momentum: 0.937
weight_decay: 0.0005
