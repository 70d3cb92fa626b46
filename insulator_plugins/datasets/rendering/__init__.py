"""Synthetic pictures of insulator strings, with exact labels. Lengths are in radii of a disc."""
