"""The options of every command that reads data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from separability.cli.options import panel_option
from separability.tables.options import DEFAULTS, FLAGS, ReadOptions

Class = TypeVar("Class", bound=type)
_WHAT = "What to compare"
_HOW = "How to read the file (found from the file, unless given)"


def _with_reading_flags(options: Class) -> Class:
    """Give a class one field for each flag of `ReadOptions`, which is None unless it is given."""
    for name, flag in FLAGS.items():
        kind: Any = list[str] if flag.kind is list else flag.kind
        switch = f"--{name.replace('_', '-')}" + f"/--no-{name}" * (getattr(DEFAULTS, name) is None)
        panel = _HOW if flag.about_file else _WHAT
        option = panel_option(panel, flag.metavar, flag.text, *[switch] * (kind is bool))
        options.__annotations__[name] = Annotated[kind | None, option]
        setattr(options, name, None)
    return options


@dataclass(frozen=True)
@_with_reading_flags
class DataOptions:
    """The flags that choose the classes, and those of `ReadOptions`."""

    positive: Annotated[
        str | None,
        panel_option(_WHAT, "VALUE", "This class against all the rest, or against --negative."),
    ] = None
    negative: Annotated[
        str | None, panel_option(_WHAT, "VALUE", "The class to compare it with.")
    ] = None
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def keywords(self) -> dict[str, Any]:
        """The classes and the reading flags that were given, as the Python functions' keywords."""
        return {"positive": self.positive, "negative": self.negative} | self._reading()

    def validate(self) -> None:
        """Raise, before any file is read, if a flag has a value that it cannot have."""
        ReadOptions(**self._reading())

    def _reading(self) -> dict[str, Any]:
        given = {name: value for name in FLAGS if (value := getattr(self, name)) is not None}
        for name, value in given.items():
            if FLAGS[name].kind is list:
                given[name] = [part for text in value for part in _split(text)]
        return given


def _split(text: str) -> list[str]:
    """A list as one line of CSV, so that a name can hold a comma.

    >>> _split('id, "mass, kg",3')
    ['id', 'mass, kg', '3']
    """
    import csv

    return [part.strip() for row in csv.reader([text], skipinitialspace=True) for part in row]
