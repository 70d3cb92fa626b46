"""A trained model as a function of pictures, for inspections and heat maps."""
