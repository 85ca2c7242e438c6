"""What every question's result has in common."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from separability.errors import for_caller
from separability.support.budget import Budget
from separability.support.figures import drawing, keep_text_as_text, styled
from separability.support.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TimeLimit = float | Budget | None
"""Seconds, or a deadline that several calls share and that passes on progress notes."""


class Answer(ABC):
    """The base of each result, which is a frozen dataclass with a short repr.

    Where there is one, a result also has `table` (a DataFrame) and `certificate(time_limit=None)`.
    """

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`, but for the name of the file."""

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
        """Write the picture as .png, .svg or .pdf, whole or not at all."""
        with drawing(path, self._figure_size()) as figure:
            self._fill(figure)
            if title is not None:
                figure.suptitle(title)

    @abstractmethod
    def _draw(self, ax: "Axes") -> None:
        """Draw on these axes alone: the title and the legend too."""

    def _fill(self, figure: "Figure") -> "Axes":
        """Draw on a whole figure, which may have several panels, and return the main one."""
        ax = figure.subplots()
        self._draw(ax)
        return ax

    def _figure_size(self) -> tuple[float, float]:
        return 7.0, 4.5


def as_budget(time_limit: TimeLimit) -> Budget:
    """The deadline of a public function, which starts now unless it is given as a `Budget`."""
    return time_limit if isinstance(time_limit, Budget) else Budget(time_limit)


def warn_caller(messages: Iterable[str]) -> None:
    """Issue warnings, in the caller's words, at the line that called the public function."""
    for message in messages:
        warnings.warn(for_caller(message), stacklevel=3)
