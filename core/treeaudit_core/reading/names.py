"""How the names of columns are compared, in tables and in policies."""

import unicodedata


def plain(name: str) -> str:
    """A name without what spreadsheets and LightGBM change: case, spacing and underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
