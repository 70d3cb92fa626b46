"""Training several models alike, and scoring them with intervals."""
