"""Comparing the names of classes and files."""

import unicodedata


def name_key(name: str) -> str:
    """One form for all the spellings that people and file systems take for the same name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
