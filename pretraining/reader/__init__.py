"""Training the string reader, on synthetic strips alone."""
