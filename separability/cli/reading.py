"""The options of every command that reads data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from separability.cli.options import panel_option, with_flags
from separability.tables.options import FILE_OPTIONS, FLAGS, SELECTION_OPTIONS, ReadOptions

_SELECTION_PANEL = "What to compare"
_FILE_PANEL = "How to read the file (found from the file, unless given)"


@dataclass(frozen=True)
@with_flags(FILE_OPTIONS, _FILE_PANEL)
@with_flags(SELECTION_OPTIONS, _SELECTION_PANEL)
class DataOptions:
    """The flags that choose the classes, and those of `ReadOptions`."""

    positive: Annotated[
        str | None,
        panel_option(
            _SELECTION_PANEL, "VALUE", "This class against all the rest, or against --negative."
        ),
    ] = None
    negative: Annotated[
        str | None, panel_option(_SELECTION_PANEL, "VALUE", "The class to compare it with.")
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
    """Split a flag's list as a line of CSV, so that a name can hold a comma.

    >>> _split('id, "mass, kg",3')
    ['id', 'mass, kg', '3']
    """
    import csv

    return [part.strip() for row in csv.reader([text], skipinitialspace=True) for part in row]
