"""The exceptions that users see, and the words in which a message names an option.

A message is written once, with the command's flags. Outside the command it names the keywords.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

_SWITCHES = {"header", "intercept", "margin", "match-case", "scaled", "tied", "fewest-rows"}
_LISTS = {"columns", "drop", "categorical", "na-values"}
_PROSE = {"again", "alone", "instead", "is", "or", "out", "too"}
_FLAG = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`)  # users' text and whole commands stay as they are
    | (?<![^\s(]) --(?P<no>no-)? (?P<name>[a-z][a-z0-9]*(?:-[a-z]+)*) (?![\w/]|\.\w)
      (?: [ ] (?P<value>
          -?\d+(?:[.,]-?\d+)*(?![\w-])
        | (?:'[^']*'|"[^"]*"|[.,]|\w(?:[\w.,:/-]*\w)?) (?=[,;.)]|$|[ ](?:or|and|if|to|says)\b)
      ))?""",
    re.VERBOSE,
)
_in_shell = False


class SeparabilityError(Exception):
    """The base of every error that this package raises on purpose."""

    def __str__(self) -> str:
        return for_caller(super().__str__())


class InputError(SeparabilityError, ValueError):
    """Bad input or usage. The message names the cause and the remedy."""


class InvalidCertificate(SeparabilityError, ValueError):
    """A certificate that does not prove its claim about this data."""


class LimitReached(SeparabilityError):
    """Work stopped at a limit. The message says which, and how to raise it."""


@contextmanager
def in_shell() -> Iterator[None]:
    """While the command runs, messages keep their flags."""
    global _in_shell
    before, _in_shell = _in_shell, True
    try:
        yield
    finally:
        _in_shell = before


def for_caller(message: str) -> str:
    """The message with each flag as the caller would write it.

    >>> for_caller("pass --missing drop-rows or --drop 3, or --no-header if '--x' is data")
    "pass missing='drop-rows' or drop=[3], or header=False if '--x' is data"
    >>> for_caller("--skip is -1; name the encoding with --encoding")
    'skip is -1; name the encoding with encoding='
    """
    return message if _in_shell else _FLAG.sub(_keyword, message)


def _keyword(flag: re.Match[str]) -> str:
    if (name := flag["name"]) is None:
        return flag[0]
    keyword, value = name.replace("-", "_"), flag["value"]
    rest = "" if value is None else f" {value}"
    if name in _SWITCHES:
        return f"{keyword}={not flag['no']}{rest}"
    if value is None or value in _PROSE:
        is_subject = flag.string.startswith(" is ", flag.end("name"))
        return f"{keyword}{'' if is_subject else '='}{rest}"
    if name in _LISTS and value[0] not in "'\"":
        return f"{keyword}=[{', '.join(map(_literal, value.split(',')))}]"
    return f"{keyword}=[{value}]" if name in _LISTS else f"{keyword}={_literal(value)}"


def _literal(value: str) -> str:
    """Numbers, quoted text and placeholders such as N stay as they are."""
    return value if re.fullmatch(r"""-?\d+(\.\d+)?|['"].*|N""", value) else repr(value)
