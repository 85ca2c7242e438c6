"""How an option is declared once, and becomes a keyword, a flag and a key of a sweep's spec.

A group of options is a `TypedDict`. Each of its keys is annotated with the type that a type checker
sees, and with an `OptionSpec`, from which the flag, the help and the check of a value follow.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from separability.support.validation import require_bool, require_choice, require_float, require_int

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class OptionSpec:
    """What one option takes, and how the help describes it."""

    kind: type
    """The type of one value: str, int, float, bool or list."""
    metavar: str | None
    """The placeholder for the value in the help, such as COLUMN. A switch has none."""
    text: str
    """The help, in whole sentences."""
    choices: Collection[str] = ()
    """The allowed values, if the option takes one of a few names."""
    least: float = 0
    """The smallest allowed value of a float."""
    off_flag: str | None = None
    """The flag that turns a switch off, if there is one."""

    def check(self, name: str, value: Any) -> Any:
        """Return one value in its standard type, or raise `InputError` if it is not allowed."""
        if self.kind is str:
            return require_choice(f"the {name.replace('_', ' ')}", value, self.choices)
        if self.kind is bool:
            return require_bool(name, value)
        if self.kind is float:
            return require_float(name, value, self.least)
        return require_int(name, value)


def declared_options(keywords: type) -> dict[str, OptionSpec]:
    """The spec of each key of an annotated `TypedDict`, in the order of their declaration."""
    return {name: hint.__metadata__[0] for name, hint in keywords.__annotations__.items()}


def with_keywords(
    types: Mapping[str, Any], defaults: object = None
) -> Callable[[Function], Function]:
    """Make a decorator that spells out a function's `**keywords`, so that `help` lists them.

    `types` gives the type of each keyword. Its default is the attribute of that name of `defaults`,
    or else None. A parameter that the function declares itself is left as it is.
    """

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=getattr(defaults, name, None),
                annotation=annotation,
            )
            for name, annotation in types.items()
            if name not in signature.parameters
        ]
        function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        return function

    return spell_out
