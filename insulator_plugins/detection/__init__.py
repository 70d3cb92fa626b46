"""The mathematics of detection, in plain torch and NumPy. Boxes are pixel `xyxy` throughout."""
