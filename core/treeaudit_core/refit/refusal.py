"""Why a model has no refits."""


class CannotRefit(Exception):
    """Its message finishes the sentence "The model cannot be refitted, because ..."."""
