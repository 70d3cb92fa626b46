"""The per-pixel loops, which Numba compiles, and the records that they read."""
