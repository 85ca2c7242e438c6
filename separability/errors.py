"""The exceptions that users see, and the words in which a message names an option.

A message holds each option as an `Option`. The command shows it as a flag, and a caller in Python
sees it as a keyword.
"""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby

_in_shell = False


@dataclass(frozen=True)
class Option:
    """An option that a message names: a flag on the command line, and a keyword in Python.

    `value` is what to pass. It is None where the message only names the option, True or False for
    a switch, and a list where the option takes several values.

    >>> remedy = Option("missing", "drop-rows")
    >>> remedy.as_flag(), remedy.as_keyword()
    ('--missing drop-rows', "missing='drop-rows'")
    >>> Option("header", False).as_flag(), Option("drop", ["first name", 3]).as_flag()
    ('--no-header', "--drop 'first name,3'")
    >>> f"name the encoding with {Option('encoding')}"
    'name the encoding with encoding='
    """

    name: str
    value: object = None

    def as_flag(self) -> str:
        """The option as it is typed in a shell, quoted so that it is safe to paste."""
        name = self.name.replace("_", "-")
        if self.value is False:
            return f"--no-{name}"
        if self.value is None or self.value is True:
            return f"--{name}"
        values = self.value if isinstance(self.value, list) else [self.value]
        return f"--{name} {shlex.quote(','.join(map(str, values)))}"

    def as_keyword(self) -> str:
        """The option as it is passed to a function."""
        return f"{self.name}=" if self.value is None else f"{self.name}={self.value!r}"

    def __str__(self) -> str:
        """The flag while the command runs, and the keyword otherwise."""
        return self.as_flag() if _in_shell else self.as_keyword()


def option_name(name: str) -> str:
    """An option as the subject of a sentence, as in "--skip is -1" or "skip is -1"."""
    return Option(name).as_flag() if _in_shell else name


def together(options: Iterable[Option]) -> str:
    """Several options, as they are written in one command or in one call."""
    return (" " if _in_shell else ", ").join(map(str, options))


Remedy = Option | str
"""An option to pass, or in words something else to do, such as "correct the cell"."""


class LeadingWarning(str):
    """A warning that may make the whole answer meaningless, so the command prints it first."""


class SeparabilityError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(SeparabilityError, ValueError):
    """Bad input or usage. The message names the cause and the remedy.

    `remedies` are alternatives, of which any one mends the problem. They stay values until the
    message is shown, so that a caller can leave out those that do not apply to its question.
    `names_file` says that the message begins with the name of the file that it is about.

    >>> ways = ["fill it", Option("missing", "drop-rows"), Option("missing", "drop-columns")]
    >>> print(InputError("row 3 has an empty cell", remedies=ways))
    row 3 has an empty cell; fill it, or pass missing='drop-rows' or missing='drop-columns'
    """

    def __init__(
        self, *args: object, remedies: Iterable[Remedy] = (), names_file: bool = False
    ) -> None:
        super().__init__(*args)
        self.remedies, self.names_file = tuple(remedies), names_file

    @property
    def problem(self) -> str:
        """The message without its `remedies`."""
        return super().__str__()

    def __str__(self) -> str:
        return with_remedies(self.problem, self.remedies)


class InvalidCertificate(SeparabilityError, ValueError):
    """A certificate that does not prove its claim about this data."""


class LimitReached(SeparabilityError):
    """Work stopped at a limit. The message says which, and how to raise it."""


def with_remedies(problem: str, remedies: Iterable[Remedy]) -> str:
    """The text of an error or a warning: the problem, and then the ways to mend it."""
    clauses: list[str] = []
    for are_options, group in groupby(remedies, lambda remedy: isinstance(remedy, Option)):
        if are_options:
            clauses.append(f"pass {' or '.join(map(str, group))}")
        else:
            clauses.extend(map(str, group))
    return f"{problem}; {', or '.join(clauses)}" if clauses else problem


@contextmanager
def in_shell() -> Iterator[None]:
    """Show each `Option` as a flag for as long as the command runs."""
    global _in_shell
    before, _in_shell = _in_shell, True
    try:
        yield
    finally:
        _in_shell = before
