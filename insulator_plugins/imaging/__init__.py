"""Photos, cameras and rectangles, without torch."""
