"""Stock YOLOs with our blocks, by name: `yolo11s_eca_bifpn.yaml`. Deriving one imports neither torch nor the host."""
