"""An analysis as front ends see it, and the Python function that is made from it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, ParamSpec, TypeVar

from pydantic import ValidationError

from ..errors import InputError, quote
from ..options import Declaration, Inputs, Options, Resources

InputsT = TypeVar("InputsT", bound=Inputs)
OptionsT = TypeVar("OptionsT", bound=Options)
ReportT = TypeVar("ReportT")
DeclarationT = TypeVar("DeclarationT", bound=Declaration)
P = ParamSpec("P")


@dataclass(frozen=True)
class Analysis(Generic[InputsT, OptionsT, ReportT]):
    name: str
    summary: str
    inputs: type[InputsT]
    options: type[OptionsT]
    report: type[ReportT]
    run: Callable[[InputsT, OptionsT, Resources], ReportT]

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
            return self.run(inputs, options, checked(Resources, given))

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
        name, why = first["loc"][0], first["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError("invalid_option", f"`{name}` is {quote(first['input'])}. {why}.") from None


def _signature(call: type[Declaration]) -> inspect.Signature:
    parameter = inspect.Parameter
    parameters = [
        parameter(
            name,
            parameter.POSITIONAL_OR_KEYWORD if field.kw_only is False else parameter.KEYWORD_ONLY,
            default=parameter.empty if field.is_required() else field.default,
            annotation=field.annotation,
        )
        for name, field in call.model_fields.items()
    ]
    return inspect.Signature(sorted(parameters, key=lambda one: one.kind))


def _documentation(summary: str, call: type[Declaration]) -> str:
    fields = [f"{name}: {f.description}" for name, f in call.model_fields.items() if f.description]
    return "\n\n".join([summary, inspect.cleandoc(call.__doc__ or ""), "\n".join(fields)])
