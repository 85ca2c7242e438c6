"""What `compare_bounds` and `construct` return, and the files of their folders."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from separability.errors import SeparabilityError
from separability.evidence.certificate import Certificate
from separability.evidence.geometry import Hyperplane
from separability.evidence.network import Network
from separability.evidence.numerals import rational_text
from separability.questions.folder import (
    PAGE,
    RECORD,
    Contents,
    FigureFile,
    OtherFile,
    Outputs,
    Row,
    TableFile,
)
from separability.questions.page import Page
from separability.questions.theory import plot, report, summary, tables
from separability.questions.theory.compare import Findings
from separability.questions.theory.measured import CurveRow, curve_rows
from separability.questions.theory.page import comparison_page
from separability.support.answer import Answer, TimeLimit
from separability.support.figures import figure_files
from separability.support.files import PathLike, write_text
from separability.support.text import counted, size_text
from separability.tables.table import TwoClasses
from theory import Dataset, Layer, Readout

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

READOUT_FORMAT = 1
"""The version of `readout.json`."""
_TABLES = ("summary", "curve", "bounds", "margin_curve", "margins", "probabilities")
COMPARISON_OUTPUTS = Outputs(
    "theory",
    (
        *(f"{name}.csv" for name in _TABLES),
        *figure_files("curve", "bounds", "margin_curve", "summary", "growth"),
        "comparison.json",
        PAGE,
    ),
    released=(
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
    "construct",
    ("network.json", "readout.json", "certificate.json", *figure_files("hyperplanes")),
    released=("network.json", "readout.json", "certificate.json", "hyperplanes.png"),
)


def _table(name: str, rows: Sequence[Row], columns: Mapping[str, str]) -> TableFile:
    return TableFile(f"{name}.csv", rows, columns, list(columns))


def _write_comparison(
    folder: PathLike, files: list[TableFile | OtherFile], figures: list[FigureFile], page: Page
) -> None:
    """Write a folder of `theory`, and remove what an earlier run wrote there and this does not."""
    written = {*(file.name for file in files), *figure_files(*(each.name for each in figures))}
    written.add(PAGE)
    outdated = [name for name in COMPARISON_OUTPUTS.names if name not in written]
    COMPARISON_OUTPUTS.write(folder, Contents(files, figures, page, outdated))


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

        table = pd.DataFrame(self._curve_rows(), columns=list(tables.CURVE_COLUMNS), dtype=float)
        return table.astype({"width": int})

    @property
    def margin_curve(self) -> "pd.DataFrame":
        """The rows of `margin_curve.csv`, one for each width. They need `margin=True`."""
        import pandas as pd

        rows, columns = tables.margin_curve_rows(self), list(tables.MARGIN_CURVE_COLUMNS)
        return pd.DataFrame(rows, columns=columns, dtype=float).astype(
            {"width": int, "trials": int}
        )

    def headline(self) -> str:
        """The first line that the command prints, which states the question."""
        return report.headline(self)

    def facts(self) -> dict[str, str]:
        """The lines that the command prints below the headline, by their labels."""
        return report.facts(self)

    def to_json(self) -> dict[str, Any]:
        """The contents of `comparison.json`. Lengths are strings, as they may overflow a double."""
        return tables.comparison_json(self)

    def save(self, folder: PathLike) -> None:
        """Write the page, tables, JSON and figures, replacing those of an earlier comparison."""
        stored = self.to_json()
        stored_text = json.dumps(stored, indent=1, allow_nan=False) + "\n"
        files: list[TableFile | OtherFile] = [
            _table("summary", [tables.summary_row(self)], tables.SUMMARY_COLUMNS),
            _table("bounds", stored["bounds"], tables.BOUND_COLUMNS),
            _table("curve", self._curve_rows(), tables.CURVE_COLUMNS),
            _table("margins", stored["margins"], tables.MARGIN_COLUMNS),
            _table("probabilities", stored["probabilities"], tables.PROBABILITY_COLUMNS),
            OtherFile("comparison.json", lambda path: write_text(path, stored_text)),
        ]
        draw_widths = partial(plot.draw_widths, found=self)
        figures = [
            FigureFile("curve", plot.CURVE_CAPTION, self._fill, self._figure_size()),
            FigureFile("bounds", plot.WIDTHS_CAPTION, draw_widths, plot.widths_size(self)),
        ]
        if self.random_margins is not None:
            files.append(
                _table("margin_curve", stored["margin_curve"], tables.MARGIN_CURVE_COLUMNS)
            )
        if stored["margin_curve"]:
            draw_margins = partial(plot.draw_margins, found=self)
            figures.append(FigureFile("margin_curve", plot.MARGIN_CAPTION, draw_margins, (8, 5.4)))
        _write_comparison(folder, files, figures, comparison_page(self))

    def __repr__(self) -> str:
        return f"<BoundComparison: {report.short_summary(self)}>"

    def _curve_rows(self) -> list[CurveRow]:
        return curve_rows(self._minimal_widths, self.prediction)

    def _draw(self, ax: "Axes") -> None:
        plot.draw_curve(ax, self, self._curve_rows())

    def _figure_size(self) -> tuple[float, float]:
        return 7.5, 5.2


@dataclass(frozen=True, eq=False, repr=False)
class BoundSummary(Answer):
    """The comparisons of several data sets, side by side."""

    outcomes: dict[str, BoundComparison | SeparabilityError]
    """For each data set, by its name: its comparison, or the error that says why it has none."""

    @property
    def comparisons(self) -> dict[str, BoundComparison]:
        """The comparison of each data set that was finished, by its name."""
        return {name: x for name, x in self.outcomes.items() if isinstance(x, BoundComparison)}

    @property
    def errors(self) -> dict[str, SeparabilityError]:
        """The `InputError` or `LimitReached` of each data set that was not finished."""
        return {name: x for name, x in self.outcomes.items() if isinstance(x, SeparabilityError)}

    @property
    def table(self) -> "pd.DataFrame":
        """The rows of `summary.csv`: one for each data set."""
        import pandas as pd

        lengths = dict.fromkeys(("radius", "gap", "max_bias", "constant", "k"), float)
        return pd.DataFrame(self.to_json()["summary"]).astype(lengths)

    def to_json(self) -> dict[str, Any]:
        """The rows of `summary.csv`, under the key "summary"."""
        return {"summary": summary.summary_rows(self.outcomes, subfolders(self.outcomes))}

    def save(self, folder: PathLike) -> None:
        """Write the summary with its page and figures, and a subfolder for each finished set."""
        top, folders = COMPARISON_OUTPUTS.claim(folder), subfolders(self.outcomes)
        for name, found in self.comparisons.items():
            found.save(top / folders[name])
        self._save_summary(top)

    def __repr__(self) -> str:
        finished = f"{len(self.comparisons):,} of {counted(len(self.outcomes), 'data set')}"
        return f"<BoundSummary: {finished} finished>"

    def _save_summary(self, folder: PathLike) -> None:
        files: list[TableFile | OtherFile] = [
            _table("summary", self.to_json()["summary"], tables.SUMMARY_COLUMNS)
        ]
        figures = []
        if self.comparisons:
            size = self._figure_size()
            figures.append(FigureFile("summary", summary.SUMMARY_CAPTION, self._fill, size))
        if panels := len(summary.varying_quantities(self.outcomes)):
            draw = partial(summary.draw_growth, outcomes=self.outcomes)
            figures.append(
                FigureFile("growth", summary.GROWTH_CAPTION, draw, (5.5 + 1.5 * panels, 6.5))
            )
        page = summary.summary_page(self.outcomes, subfolders(self.outcomes))
        _write_comparison(folder, files, figures, page)

    def _draw(self, ax: "Axes") -> None:
        summary.draw_summary(ax, self.outcomes)

    def _figure_size(self) -> tuple[float, float]:
        return 10, 1.8 + 0.32 * len(self.comparisons)


def subfolders(names: Collection[str]) -> dict[str, str]:
    """The subfolder of each of these data sets, within the folder of their summary."""
    folders = summary.folder_names(names, taken=(RECORD, *COMPARISON_OUTPUTS.names))
    return dict(zip(names, folders, strict=True))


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
            contents = Contents(files, outdated=figure_files("hyperplanes"))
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
