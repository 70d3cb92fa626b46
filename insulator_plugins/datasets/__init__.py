"""From labelled photos to a dataset that both hosts train on."""
