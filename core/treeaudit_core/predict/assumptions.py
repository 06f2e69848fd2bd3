"""Refuse a table that contradicts what was assumed in reading a model."""

from functools import cache

from ..errors import InputError, listing, quote
from ..model.assumed_categories import AssumedEncode
from ..model.model import Model
from ..reading.tables import Table, Text

_SAMPLE = 1000


def check_assumed_categories(model: Model, table: Table) -> None:
    """Raise if a rival column holds nothing but the labels, and explains the rows better."""

    @cache
    def values(name: str) -> set[object]:
        column = table.columns.get(name)
        if column is None:
            return set()
        found = column.values[:_SAMPLE] if isinstance(column, Text) else column[:_SAMPLE]
        return {value for value in found.tolist() if value == value}

    for feature in model.features:
        encode = feature.operations[0] if feature.operations else None
        if not isinstance(encode, AssumedEncode) or feature.column.step is not None:
            continue
        labels = set(encode.labels)
        holds_codes = bool((values(feature.column.name) - labels) & set(encode.outputs))
        for rival, top in encode.rivals:
            if not values(rival) or not values(rival) <= labels:
                continue
            if holds_codes or (top >= 0 and values(rival) - set(encode.outputs)):
                error = InputError(
                    "category_column_unclear",
                    "LightGBM does not store which column had the pandas categories "
                    f"{listing(encode.labels)}. The model points to {quote(feature.column.name)}, "
                    f"but these rows point to {quote(rival)}. Encode the categories in a pipeline "
                    "step and fit again, or leave out the rows.",
                )
                error.file = model.name
                raise error
