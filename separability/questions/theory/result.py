"""What `compare_bounds` and `construct` return, and the files of their folders."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from separability.evidence.certificate import Certificate
from separability.evidence.geometry import Hyperplane
from separability.evidence.network import Network
from separability.evidence.numerals import rational_text
from separability.questions.folder import Contents, FigureFile, OtherFile, Outputs, TableFile
from separability.questions.theory import plot, report
from separability.questions.theory.compare import Findings
from separability.questions.theory.measured import CURVE_COLUMNS, CurveRow, curve_rows
from separability.support.answer import Answer, TimeLimit
from separability.support.files import PathLike, write_text
from separability.support.text import size_text
from separability.tables.table import TwoClasses
from theory import Dataset, Layer, Readout

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

READOUT_FORMAT = 1
"""The version of `readout.json`."""
COMPARISON_OUTPUTS = Outputs(
    "theory",
    (
        "curve.png",
        "curve.csv",
        "bounds.png",
        "bounds.csv",
        "margins.csv",
        "probabilities.csv",
        "comparison.json",
    ),
)
CONSTRUCTION_OUTPUTS = Outputs(
    "construct", ("network.json", "readout.json", "certificate.json", "hyperplanes.png")
)


@dataclass(frozen=True, eq=False, repr=False)
class BoundComparison(Findings, Answer):
    """How wide one random ReLU layer must be: as measured, as predicted, and by each bound."""

    @property
    def table(self) -> "pd.DataFrame":
        """The rows of `bounds.csv`: one for each measured, predicted or bounded width."""
        import pandas as pd

        return pd.DataFrame(self.to_json()["bounds"]).astype({"width": "Int64"})

    @property
    def curve(self) -> "pd.DataFrame":
        """The rows of `curve.csv`: the measured and predicted chance of separation, by width."""
        import pandas as pd

        table = pd.DataFrame(self._curve_rows(), columns=list(CURVE_COLUMNS), dtype=float)
        return table.astype({"width": int})

    def headline(self) -> str:
        """The first line that the command prints, which states the question."""
        return report.headline(self)

    def facts(self) -> dict[str, str]:
        """The lines that the command prints below the headline, by their labels."""
        return report.facts(self)

    def to_json(self) -> dict[str, Any]:
        """The contents of `comparison.json`. Lengths are strings, as they may overflow a double."""
        return report.comparison_json(self)

    def save(self, folder: PathLike) -> None:
        """Write the tables, the JSON and the figures, replacing those of an earlier comparison."""
        stored = self.to_json()
        stored_text = json.dumps(stored, indent=1, allow_nan=False) + "\n"
        contents = Contents(
            files=[
                TableFile("curve.csv", self._curve_rows(), columns=CURVE_COLUMNS),
                TableFile("bounds.csv", stored["bounds"]),
                TableFile("margins.csv", stored["margins"]),
                TableFile("probabilities.csv", stored["probabilities"]),
                OtherFile("comparison.json", lambda path: write_text(path, stored_text)),
            ],
            figures=[
                FigureFile("curve", plot.CURVE_CAPTION, self._fill, self._figure_size()),
                FigureFile(
                    "bounds",
                    plot.WIDTHS_CAPTION,
                    partial(plot.draw_widths, found=self),
                    plot.widths_size(self),
                ),
            ],
        )
        COMPARISON_OUTPUTS.write(folder, contents)

    def __repr__(self) -> str:
        return f"<BoundComparison: {report.short_summary(self)}>"

    def _curve_rows(self) -> list[CurveRow]:
        return curve_rows(self._minimal_widths, self.prediction)

    def _draw(self, ax: "Axes") -> None:
        plot.draw_curve(ax, self, self._curve_rows())

    def _figure_size(self) -> tuple[float, float]:
        return 7.5, 5.2


@dataclass(frozen=True, eq=False, repr=False)
class Construction(Answer):
    """GS22's deterministic network for two classes, and a hyperplane separating its features."""

    question: TwoClasses
    """The two classes, as they were read."""
    data: Dataset
    """The points with their exact radius R and gap δ."""
    layer: Layer
    """The neurons of GS22's Algorithm 1, with the data row that each cuts off."""
    readout: Readout
    """The coefficients of GS22's Algorithm 2, and the margin that they reach."""
    lean: bool
    """Whether each coefficient is the smallest that suffices, and not the one that GS22 prints."""
    network: Network
    """The layer, in the form that `verify` takes."""
    hyperplane: Hyperplane
    """The readout, as a hyperplane in the space of the network's features."""
    _certificate: Certificate

    def certificate(self, time_limit: TimeLimit = None) -> Certificate:
        """Exact evidence that the hyperplane separates the features, which `check` confirms."""
        return self._certificate

    @property
    def table(self) -> "pd.DataFrame":
        """For each neuron, the data row that it cuts off and its exact coefficient."""
        import pandas as pd

        return pd.DataFrame({"row": self._source_rows(), "coefficient": self.readout.coefficients})

    def facts(self) -> dict[str, str]:
        """The lines that the command prints below its first, by their labels."""
        notes = self.question.table.notes
        return report.construction_facts(self.data, self.layer, self.readout, self.lean, notes)

    def to_json(self) -> dict[str, Any]:
        """The sizes, the geometry and the margins, without the weights."""
        return report.construction_json(self.data, self.layer, self.readout, self.lean)

    def save(self, folder: PathLike) -> list[Path]:
        """Write the network, readout and certificate, and a figure if d = 2. Return their paths."""
        readout = {
            "format": READOUT_FORMAT,
            "rows": self._source_rows(),
            "coefficients": [rational_text(a) for a in self.readout.coefficients],
        }
        files = [
            OtherFile("certificate.json", self._certificate.save),
            OtherFile("network.json", self.network.save),
            OtherFile("readout.json", lambda path: write_text(path, json.dumps(readout) + "\n")),
        ]
        if self.data.dimension == 2:
            size = self._figure_size()
            figure = FigureFile("hyperplanes", plot.HYPERPLANES_CAPTION, self._fill, size)
            contents = Contents(files, [figure])
        else:
            contents = Contents(files, outdated=["hyperplanes.png"])
        CONSTRUCTION_OUTPUTS.write(folder, contents)
        names = [name for name in CONSTRUCTION_OUTPUTS.names if name not in contents.outdated]
        return [Path(folder) / name for name in names]

    def __repr__(self) -> str:
        margin = size_text(self.readout.log10_margin)
        return f"<Construction: {len(self.layer.centres):,} neurons, margin {margin}>"

    def _source_rows(self) -> list[int]:
        return self.question.table.source_rows(self.layer.centres)

    def _draw(self, ax: "Axes") -> None:
        plot.draw_construction(ax, self.question, self.data, self.layer, self.readout)

    def _figure_size(self) -> tuple[float, float]:
        return (7.5, 6.5) if self.data.dimension == 2 else (7.5, 4.5)
