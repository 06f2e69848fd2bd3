"""Read a policy. Anything doubtful is refused, since a check that is lost would pass."""

from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FiniteFloat,
    ValidationError,
    model_validator,
)

from ..errors import InputError, about, quote, suggestion
from ..files import File
from ..limits import Budget
from .metric_paths import known_paths, parse

_MOST_BYTES = 2**17


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


Bound = Annotated[FiniteFloat, BeforeValidator(_not_boolean)]


class Check(BaseModel):
    model_config = ConfigDict(extra="forbid")

    metric: str
    min: Bound | None = None
    max: Bound | None = None
    severity: Literal["fail", "warn"] = "fail"

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("it needs min or max")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("its min is above its max")
        return self


class Policy(BaseModel):
    model_config = ConfigDict(extra="forbid")

    checks: list[Check] = []
    forbidden_features: list[str] = []


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # aliases can multiply without end
            raise yaml.YAMLError("aliases (*name) are not supported")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.YAMLError(
                f"a key is repeated in the block at line {node.start_mark.line + 1}"
            )
        return mapping


def _invalid(cause: str) -> InputError:
    return InputError(
        "invalid_policy",
        f"{cause} A policy is YAML or JSON like "
        "{checks: [{metric: model.complexity.number_of_rules, max: 32}], forbidden_features: [age]}"
        ", sent with curl as -F policy=@policy.yaml.",
    )


def _parse(file: File, budget: Budget) -> Any:
    if len(file.data) > _MOST_BYTES:
        raise budget.refusal(f"The policy is over the limit of {_MOST_BYTES:,} bytes. Shorten it.")
    try:
        text = str(file.data, "utf-8-sig")
        # JSON is YAML, but for tabs.
        return yaml.load(text.replace("\t", " ") if text.lstrip()[:1] == "{" else text, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError) as error:
        raise _invalid(
            f"The policy cannot be read: {' '.join(str(error).split())[:300]}."
        ) from None


def read_policy(source: Any, budget: Budget) -> Policy:
    """``source`` is a File, or the same content as a dict."""
    with about(source.name if isinstance(source, File) else "policy"):
        content = _parse(source, budget) if isinstance(source, File) else source
        try:
            policy = Policy.model_validate(content)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            place = ".".join(map(str, first["loc"])) or "its top"
            keys = [*Policy.model_fields, *Check.model_fields]
            hint = (
                suggestion(str(first["loc"][-1]), keys)
                if first["type"] == "extra_forbidden"
                else ""
            )
            raise _invalid(
                f"The policy is wrong at {quote(place)}: {first['msg']}.{hint}"
            ) from None
        if not policy.checks and not policy.forbidden_features:
            raise _invalid("The policy checks nothing.")
        for check in policy.checks:
            if parse(check.metric) is None:
                raise InputError(
                    "unknown_metric",
                    f"The report has no number at {quote(check.metric)}."
                    f"{_nearest_path(check.metric)}",
                )
        return policy


def _nearest_path(metric: str) -> str:
    ending = [path for path in known_paths() if path.endswith(f".{metric}")]
    return suggestion(ending[0] if ending else metric, known_paths()) or " See docs/policy.md."
