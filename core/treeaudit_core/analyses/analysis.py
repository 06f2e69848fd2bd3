"""An analysis as front ends see it, and the Python function that is made from it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, ParamSpec, TypeVar

from pydantic import ValidationError

from ..errors import InputError, quote
from ..options import Declaration, Inputs, Options, Resources

InputsT = TypeVar("InputsT", bound=Inputs)
OptionsT = TypeVar("OptionsT", bound=Options)
ReportT = TypeVar("ReportT")
ReportT_co = TypeVar("ReportT_co", covariant=True)
DeclarationT = TypeVar("DeclarationT", bound=Declaration)
P = ParamSpec("P")


@dataclass(frozen=True)
class Outcome(Generic[ReportT_co]):
    """A report with the files that go with it, such as the models that it describes."""

    report: ReportT_co
    attachments: Mapping[str, Callable[[], bytes]] = field(default_factory=dict)
    """By name. Each is made only when it is called, since most callers want the report alone."""


@dataclass(frozen=True)
class Analysis(Generic[InputsT, OptionsT, ReportT]):
    name: str
    summary: str
    inputs: type[InputsT]
    options: type[OptionsT]
    report: type[ReportT]
    run: Callable[[InputsT, OptionsT, Resources], ReportT | Outcome[ReportT]]

    def outcome(self, inputs: InputsT, options: OptionsT, resources: Resources) -> Outcome[ReportT]:
        result = self.run(inputs, options, resources)
        return result if isinstance(result, Outcome) else Outcome(result)

    def as_function(self, call: Callable[P, Declaration]) -> Callable[P, ReportT]:
        """The public function, whose parameters are the fields of the model ``call``.

        Type checkers take the signature from that model too, so an option is declared only once.
        """
        assert isinstance(call, type)
        assert issubclass(call, Declaration)
        signature = _signature(call).replace(return_annotation=self.report)

        def function(*arguments: P.args, **keywords: P.kwargs) -> ReportT:
            given = signature.bind(*arguments, **keywords).arguments
            inputs, options = checked(self.inputs, given), checked(self.options, given)
            return self.outcome(inputs, options, checked(Resources, given)).report

        function.__signature__ = signature  # type: ignore[attr-defined]
        function.__name__ = function.__qualname__ = self.name
        function.__module__ = "treeaudit_core"
        function.__doc__ = _documentation(self.summary, call)
        return function


def checked(declared: type[DeclarationT], given: Mapping[str, object]) -> DeclarationT:
    """Those of the values that ``declared`` has a field for, validated."""
    try:
        return declared.model_validate({k: given[k] for k in declared.model_fields if k in given})
    except ValidationError as error:
        first = error.errors()[0]
        why = first["msg"].removeprefix("Value error, ").rstrip(".")
        # A rule about several options together has no one name.
        found = f"`{first['loc'][0]}` is {quote(first['input'])}. " if first["loc"] else ""
        raise InputError("invalid_option", f"{found}{why}.") from None


def _signature(call: type[Declaration]) -> inspect.Signature:
    parameter = inspect.Parameter
    parameters = [
        parameter(
            name,
            parameter.POSITIONAL_OR_KEYWORD if info.kw_only is False else parameter.KEYWORD_ONLY,
            default=parameter.empty if info.is_required() else info.default,
            annotation=info.annotation,
        )
        for name, info in call.model_fields.items()
    ]
    return inspect.Signature(sorted(parameters, key=lambda one: one.kind))


def _documentation(summary: str, call: type[Declaration]) -> str:
    fields = [f"{name}: {f.description}" for name, f in call.model_fields.items() if f.description]
    return "\n\n".join([summary, inspect.cleandoc(call.__doc__ or ""), "\n".join(fields)])
