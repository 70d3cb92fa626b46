"""Readers of label formats. Each turns a file into `Labels`, and knows nothing of the photos."""
