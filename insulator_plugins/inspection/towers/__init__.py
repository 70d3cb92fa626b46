"""Which tower each photo shows."""
