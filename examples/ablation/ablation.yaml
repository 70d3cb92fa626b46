settings: {pretrained: insulator_lite.pt, epochs: 30, batch: 8, nbs: 8}
models:
  - {name: Baseline, model: insulator_lite.yaml}
  - {name: + CoordAtt, model: lite_coordatt.yaml}
  - {name: + WIoU, model: insulator_lite.yaml, box_loss: wiou}
  - {name: Both, model: lite_coordatt.yaml, box_loss: wiou}
