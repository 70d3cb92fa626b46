# The MobileNet paper's training, section 4.3. It starts from the trunk's ImageNet weights, or pretrained=FILE.pt.
imgsz: 416
epochs: 250
freeze_epochs: 50
freeze_batch: 32
batch: 16
nbs: 16 # one optimizer step for each batch
cos_lr: true
lr0: 0.01
lrf: 0.01 # ends at 0.0001
warmup_epochs: 0
mosaic: 1.0
close_mosaic: 0
patience: 0 # never stop early
# The paper does not give these.
optimizer: SGD
momentum: 0.937
weight_decay: 0.0005
smooth_labels: 0.005
