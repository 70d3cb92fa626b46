"""Photos and their labels: reading, checking, splitting and writing datasets. Imports no host."""
