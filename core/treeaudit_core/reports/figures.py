"""A figure's label, unit and meaning, declared on its report field.

Pages, text, findings, policy messages and the OpenAPI schema all take their words from here:

    decision_agreement: Annotated[float | None, Figure("Same decision", "share", "How often ...")]
"""

from dataclasses import dataclass
from typing import Literal

from pydantic import GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

Unit = Literal[
    "share",  # from 0 to 1, shown as a percentage
    "points",  # a difference between two probabilities, shown in percentage points
    "count",
    "number",  # has no unit, like a ROC AUC or a correlation
    "target",  # in the units of the target
    "flag",  # true or false, which a policy counts as 1 or 0
]


@dataclass(frozen=True)
class Figure:
    label: str
    unit: Unit
    meaning: str
    """One or two plain sentences, for a reader who knows no statistics."""
    needs: str | None = None
    """The input or option without which it is null."""

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return handler(schema) | {"title": self.label, "description": self.meaning}


@dataclass(frozen=True)
class Section:
    """Names a part of a report that holds figures, or a list of such parts."""

    label: str
    meaning: str = ""
    needs: str | None = None

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return handler(schema) | {"description": self.meaning or self.label}
