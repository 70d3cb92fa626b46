"""What the plugin adds to a training run: its start, its learning rates and the papers' recipes."""
