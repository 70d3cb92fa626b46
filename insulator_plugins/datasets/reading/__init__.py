"""From a folder of photos and label files to checked samples."""
