"""What `probe` returns."""

import math
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import pandas as pd

from separability.questions.folder import Outputs
from separability.questions.probe import plot
from separability.questions.probe.measure import LayerRow
from separability.support.answer import Answer
from separability.support.files import PathLike, write_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TABLE, FIGURE = "layers.csv", "layers.png"
OUTPUTS = Outputs("probe", (TABLE, FIGURE))
COLUMNS = [field.name for field in fields(LayerRow)]
_NUMBERS = [field.name for field in fields(LayerRow) if field.type in (int | None, float | None)]


class Probe(Answer, pd.DataFrame):  # type: ignore[misc]
    """A DataFrame with a row for each layer, and the columns of `layers.csv`.

    `to_json` and `plot` are those of every result here. `table` is a plain DataFrame, which has
    pandas' own, and so is whatever is derived from this one.
    """

    _metadata = ["_layer_rows", "_facts"]  # noqa: RUF012  # pandas' name for a subclass's attributes
    _layer_rows: Sequence[LayerRow]
    _facts: dict[str, Any]

    @classmethod
    def _of(cls, rows: Sequence[LayerRow], facts: dict[str, Any]) -> "Probe":
        table = pd.DataFrame(map(asdict, rows))
        result = cls(table.assign(**{name: pd.to_numeric(table[name]) for name in _NUMBERS}))
        result._layer_rows, result._facts = rows, facts
        return result

    @property
    def table(self) -> pd.DataFrame:
        """The same table as a plain DataFrame."""
        return pd.DataFrame(self, copy=True)

    @property
    def identical_rows(self) -> dict[str, list[list[int]]]:
        """For each layer that has any, the groups of equal rows with different labels, from 0."""
        return self._facts["identical_rows"]

    def to_json(self) -> dict[str, Any]:
        """The classes, the seed, the identical rows, and the table as `layers`."""
        layers = [
            {name: None if value == math.inf else value for name, value in asdict(row).items()}
            for row in self._layer_rows
        ]
        return self._facts | {"layers": layers}

    def save(self, folder: PathLike) -> None:
        """Write `layers.csv` and `layers.png`, replacing those of an earlier probe."""
        folder = OUTPUTS.claim(folder)
        self.save_plot(folder / FIGURE)
        write_csv(folder / TABLE, COLUMNS, map(asdict, self._layer_rows))

    def _draw(self, ax: "Axes") -> None:
        plot.draw_margins(ax, self._layer_rows)

    def _fill(self, figure: "Figure") -> "Axes":
        panels = plot.panels(self._layer_rows)
        for place, draw in enumerate(panels, 1):
            draw(figure.add_subplot(*self._grid(), place), self._layer_rows)
        return figure.axes[0]

    def _grid(self) -> tuple[int, int]:
        count = len(plot.panels(self._layer_rows))
        return (2, 2) if count == 4 else (1, count)

    def _figure_size(self) -> tuple[float, float]:
        down, across = self._grid()
        return 5.0 * across, 3.8 * down
