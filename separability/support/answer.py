"""The base class of every question's result, and helpers for the public functions."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from separability.support.budget import Budget
from separability.support.figures import drawing, keep_text_as_text, styled
from separability.support.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TimeLimit = float | Budget | None
"""A number of seconds, None for no limit, or a `Budget` that several calls share."""


class Remarks(NamedTuple):
    """What must be said about how an input was read."""

    warnings: list[str]
    """What looks wrong, or was assumed where the user could have stated it."""
    notes: list[str]
    """What was assumed with no sign of trouble. It goes into the answer's own lines."""


class Answer(ABC):
    """The base class of results. Each result is a frozen dataclass with a short repr.

    A result that can be shown as a table also has `table`, a DataFrame. A result that can be proved
    also has `certificate(time_limit=None)`.
    """

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`, without the name of the input file."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the result on these matplotlib axes, or on a new figure, and return the axes."""
        with styled():
            if ax is None:
                from matplotlib import pyplot

                ax = self._fill(pyplot.figure(figsize=self._figure_size(), layout="constrained"))
                keep_text_as_text(ax.figure)
            else:
                self._draw(ax)
                keep_text_as_text(ax)
        return ax

    def save_plot(self, path: PathLike, title: str | None = None) -> None:
        """Save the figure as .png, .svg or .pdf. A failure leaves no partial file."""
        with drawing(path, self._figure_size()) as figure:
            self._fill(figure)
            if title is not None:
                figure.suptitle(title)

    @abstractmethod
    def _draw(self, ax: "Axes") -> None:
        """Draw the result, with its title and legend, on one set of axes."""

    def _fill(self, figure: "Figure") -> "Axes":
        """Draw on a whole figure, which may have several panels, and return the main axes."""
        ax = figure.subplots()
        self._draw(ax)
        return ax

    def _figure_size(self) -> tuple[float, float]:
        """The width and height of the figure, in inches."""
        return 7.0, 4.5


def as_budget(time_limit: TimeLimit) -> Budget:
    """A time limit as a `Budget`. A number of seconds counts from this call."""
    return time_limit if isinstance(time_limit, Budget) else Budget(time_limit)


def warn_caller(messages: Iterable[str]) -> None:
    """Issue each message as a warning, attributed to the line that called the public function."""
    for message in messages:
        warnings.warn(message, stacklevel=3)
