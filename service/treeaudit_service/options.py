"""The query parameters of each analysis."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Format = Literal["json", "html", "text"]
Count = Annotated[int, Field(ge=0, le=2**32 - 1)]


class NoOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class FormatOption(NoOptions):
    format: Format | None = None
    """Overrides the Accept header."""

    def for_core(self) -> dict[str, Any]:
        return self.model_dump(exclude={"format", "enforce"})


class DepthOption(FormatOption):
    max_depth: Count = 3
    """The deepest splits counted in `split_features`. The root is depth 0."""


class ComplexityOptions(DepthOption):
    on_error: Literal["fail", "skip"] = "fail"
    """`skip` reports the good files and lists the bad ones under `errors`."""


class TableOptions(FormatOption):
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, for a table whose numbers could be read either way."""
    empty_rows: Literal["skip", "keep"] = "skip"
    """`keep` takes a row of empty cells for a case with every value missing."""


class StabilityOptions(DepthOption, TableOptions):
    features: Literal["transformed", "source"] = "transformed"
    """`source` counts the columns made from one raw column as that one feature."""


class ExplanationsOptions(TableOptions):
    offset: Count = 0
    """Rows to pass over."""
    limit: Annotated[Count, Field(ge=1)] | None = None
    """The most rows to explain."""
    tree: list[Count] = []
    """Repeatable. Give paths for these trees only; predictions still use all."""


class EnforceOption(FormatOption):
    enforce: bool = False
    """Answer a failed verdict with 409, which still carries the report."""


class AuditOptions(StabilityOptions, EnforceOption):
    target: str | None = Field(None, min_length=1, max_length=1000)
    """The label column of `training`. Needed unless it is the only spare column."""
    n_refits: Annotated[Count, Field(ge=2)] = 100
    seed: Count = 0
