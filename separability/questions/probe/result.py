"""What `probe` returns, and the files of its folder."""

import html
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import pandas as pd

from separability.questions.folder import PAGE, Contents, FigureFile, Outputs, TableFile
from separability.questions.probe import page, plot, report
from separability.questions.probe.measure import Findings, LayerRow
from separability.support.answer import Answer
from separability.support.figures import figure_files
from separability.support.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

OUTPUTS = Outputs(
    "probe", ("layers.csv", *figure_files(page.FIGURE), PAGE), released=("layers.csv", "layers.png")
)
_OPTIONAL_NUMBERS = [
    field.name for field in fields(LayerRow) if field.type in (int | None, float | None)
]


class Probe(Answer, pd.DataFrame):  # type: ignore[misc]
    """A DataFrame with a row for each layer, and the columns of `layers.csv`.

    Its `to_json` and `plot` work as for the other results of this package, and replace the methods
    of pandas. For pandas' own, use `table`. Any DataFrame derived from this one is a plain one.
    """

    _metadata = ["_findings"]  # noqa: RUF012  # pandas pickles the attributes that are named here
    _findings: Findings

    @classmethod
    def _of(cls, found: Findings) -> "Probe":
        table = pd.DataFrame(map(asdict, found.rows))
        numbers = {name: pd.to_numeric(table[name]) for name in _OPTIONAL_NUMBERS}
        result = cls(table.assign(**numbers))
        result._findings = found
        return result

    @property
    def table(self) -> pd.DataFrame:
        """A copy of the table as a plain DataFrame."""
        return pd.DataFrame(self, copy=True)

    @property
    def identical_rows(self) -> dict[str, list[list[int]]]:
        """The groups of identical rows with different labels, by layer. Rows count from 0."""
        return self._findings.identical_rows

    def _repr_html_(self) -> str:
        """What a notebook shows: the answer and the compact table that the command prints."""
        found = self._findings
        table = pd.DataFrame(report.cells(found), columns=report.HEADER).to_html(index=False)
        paragraphs = " ".join(report.opening(found)), *report.warning_sentences(found)
        paragraphs += tuple(f"Note: {text}." for text in found.notes)
        return "".join(f"<p>{html.escape(text)}</p>" for text in paragraphs) + str(table)

    def to_json(self) -> dict[str, Any]:
        """The classes, the seed, the identical rows, and the table under the key `layers`."""
        return report.probe_json(self._findings)

    def save(self, folder: PathLike) -> None:
        """Write `layers.csv`, the figure and `index.html`, replacing those of an earlier probe."""
        table = TableFile("layers.csv", [asdict(row) for row in self._findings.rows], page.MEANINGS)
        figure = FigureFile(page.FIGURE, plot.CAPTION, self._fill, self._figure_size())
        OUTPUTS.write(folder, Contents([table], [figure], page.page(self._findings)))

    def _draw(self, ax: "Axes") -> None:
        plot.panels(self._findings)[0](ax, self._findings.rows)

    def _fill(self, figure: "Figure") -> "Axes":
        plot.draw_panels(figure, self._findings)
        return figure.axes[0]

    def _figure_size(self) -> tuple[float, float]:
        return plot.figure_size(self._findings)


def findings_of(result: Probe) -> Findings:
    """The plain findings of a probe, which the functions of `report` take."""
    return result._findings
