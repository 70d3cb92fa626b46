"""The trainer and the runs that made the shipped weights. See README.md."""
