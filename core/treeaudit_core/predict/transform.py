"""Compute features from a table's columns, and find the rows that a model would refuse."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints, Mask
from ..errors import InputError, quote
from ..model.features import Column, Feature, OpaqueStep
from ..model.operations import Encode, Indicate, Operation
from ..reading.steps.opaque import quietly
from ..reading.tables import Table, Text


class RowIssue(NamedTuple):
    """Something about a column's values that a report must mention."""

    column: str
    refusal: str  # empty for an unknown category that the model has a rule for


def run(operations: Sequence[Operation], values: Array) -> tuple[Floats, Mask]:
    """The output of a chain, and the inputs on which it would raise."""
    refused = np.zeros(len(values), np.bool_)
    with np.errstate(all="ignore"):
        for operation in operations:
            values = values if operation.takes_text else values.astype(np.float64, copy=False)
            if (more := operation.refuses(values)) is not None:
                refused |= more
            values = operation.apply(values)
    return values.astype(np.float64, copy=False), refused


class Transform:
    """One model's features on one chunk of rows. Chains that start alike share that work."""

    def __init__(self, table: Table, rows: slice, record: Callable[[RowIssue, Mask], None]) -> None:
        self._table, self._rows, self._record = table, rows, record
        self.size = rows.stop - rows.start
        self.refused: Mask = np.zeros(self.size, np.bool_)
        self._shared: dict[tuple[Column, tuple[Operation, ...]], Array] = {}
        self._refused_in: dict[Column, Any] = {}
        self._codes: dict[Column, Ints] = {}
        self._outputs: dict[OpaqueStep, Any] = {}

    def values(self, feature: Feature) -> Array:
        return self._per_row(feature.column, self._evaluate(feature.column, feature.operations))

    def check(self, feature: Feature) -> None:
        """An untested feature can still make the library refuse a row."""
        operations = feature.operations
        indicators = [
            i for i, operation in enumerate(operations) if isinstance(operation, Indicate)
        ]
        self._evaluate(feature.column, operations[: min(indicators, default=len(operations))])

    def _per_row(self, column: Column, values: Array) -> Array:
        """Text is transformed once for each distinct value, and only then spread over the rows."""
        return values[self._codes[column]] if column in self._codes else values

    def _evaluate(self, column: Column, operations: tuple[Operation, ...]) -> Array:
        if (column, operations) in self._shared:
            return self._shared[column, operations]
        if not operations:
            values = self._shared[column, ()] = self._column(column)
            return values
        operation, inputs = operations[-1], self._evaluate(column, operations[:-1])
        if inputs.dtype == object and not operation.takes_text:
            inputs = _as_numbers(inputs, column)
        if (refused := operation.refuses(inputs)) is not None:
            self._mention(column, refused, operation.refusal)
        values = operation.apply(inputs)
        if isinstance(operation, Encode):
            if operation.unknown is not None:
                self._mention(column, (operation.positions(inputs) < 0) & (inputs == inputs), "")
            self._shared[column, operations] = values
        return values

    def _mention(self, column: Column, mask: Mask, refusal: str) -> None:
        if not mask.any():
            return
        # What later operations make of a refused value is no further cause.
        earlier = self._refused_in.get(column, np.False_)
        rows = self._per_row(column, mask) & ~earlier
        if rows.any():
            self._record(RowIssue(column.name, refusal), rows)
        if refusal:
            self._refused_in[column] = earlier | rows
            self.refused |= rows

    def _column(self, column: Column) -> Array:
        if column.step is not None:
            if column.step not in self._outputs:
                self._outputs[column.step] = self._run_step(column.step)
            return _output_column(self._outputs[column.step], column)
        whole = self._table.columns[column.name]
        if not isinstance(whole, Text):
            return whole[self._rows]
        codes, values = whole.codes[self._rows], whole.values
        if len(values) > len(codes):
            present, codes = np.unique(codes, return_inverse=True)
            values = values[present]
        self._codes[column] = codes
        return values

    def _run_step(self, step: OpaqueStep) -> Any:
        import pandas as pd

        columns = [self.values(feature) for feature in step.inputs or ()]
        accepted = np.flatnonzero(~self.refused)
        if not len(accepted):
            return np.zeros((self.size, 1))
        # Refused rows borrow another's values, so that they cannot make the step raise.
        stand_ins = np.where(self.refused, accepted[0], np.arange(self.size))
        inputs: Any = np.column_stack(columns)[stand_ins]
        try:
            if step.takes_vector:
                inputs = inputs[:, 0]
            elif hasattr(step.transformer, "feature_names_in_"):
                inputs = pd.DataFrame(inputs, columns=step.transformer.feature_names_in_)
            with quietly():
                outputs = step.transformer.transform(inputs)
            outputs = outputs.tocsc() if hasattr(outputs, "tocsc") else np.asarray(outputs, float)
            if outputs.ndim != 2 or outputs.shape[0] != self.size:
                raise ValueError("its output is not a table of the same rows")
        except MemoryError:
            raise
        except Exception as error:  # a foreign step can raise anything
            raise _failed(step, str(error)) from None
        return outputs


def _failed(step: OpaqueStep, message: str) -> InputError:
    return InputError(
        "step_failed",
        f"Step {step.name} failed on these rows: {quote(message)}. Correct the rows or, if the "
        "model is from another scikit-learn version than the service's, refit it.",
    )


def _output_column(outputs: Any, column: Column) -> Floats:
    assert column.step is not None
    if column.position >= outputs.shape[1]:
        raise _failed(column.step, "it gives fewer columns than the next step takes")
    values = outputs[:, [column.position]]
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, float).ravel()


def _as_numbers(values: Array, column: Column) -> Floats:
    try:
        return values.astype(np.float64)
    except ValueError:
        raise InputError(
            "unreadable_value",
            f"Column {quote(column.name)} holds text where a step takes numbers. Correct the rows.",
        ) from None
