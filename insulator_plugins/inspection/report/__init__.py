"""A report: its folder on disk, its tables and its page."""
