"""From a YAML, or a variant's name, to the layers of a model."""
