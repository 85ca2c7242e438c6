"""What `sweep` and `replay` return."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from separability.evidence.network import Network
from separability.questions.sweep import report
from separability.questions.sweep.function_trials import FunctionJob
from separability.questions.sweep.grid import varying_parameters
from separability.questions.sweep.plan import SweepPlan
from separability.questions.sweep.plot import SweepPicture
from separability.questions.sweep.tables import SUMMARY, TRIALS, WIDTHS, SweepTables
from separability.support.answer import Answer
from separability.support.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Answer):
    """The results of `sweep`. Its tables are those of the CSV files, and load on first use."""

    out: PathLike | None
    """The results folder, if one was asked for."""
    _plan: SweepPlan
    _tables: SweepTables
    _files: Mapping[str, bytes | Path]
    """The CSV files by name. `trials.csv` can be large, so it is a path until it is needed."""

    @cached_property
    def summary(self) -> "DataFrame":
        """The table of `summary.csv`: a row for each grid point."""
        return _read_csv(self._files[SUMMARY])

    @property
    def table(self) -> "DataFrame":
        """Another name for `summary`: a row for each grid point."""
        return self.summary

    @cached_property
    def trials(self) -> "DataFrame":
        """The table of `trials.csv`: a row for each trial of each grid point."""
        table = _read_csv(self._files[TRIALS])
        # A later call may have added trials to the folder.
        table = table[table["trial"] < self._plan.spec.trials].reset_index(drop=True)
        return table.assign(row=table.index)

    @cached_property
    def widths(self) -> "DataFrame | None":
        """The table of `widths.csv`: a row for each curve and `target`. None without a target."""
        if WIDTHS not in self._files:
            return None
        return _read_csv(self._files[WIDTHS], "width", "width_high", "predicted_width")

    @property
    def undecided(self) -> int:
        """The number of networks without a verdict."""
        return sum(row["undecided"] for row in self._tables.summary)

    @property
    def varying(self) -> list[str]:
        """The names of the columns that tell the grid points apart."""
        return varying_parameters(self._tables.summary)

    @property
    def notes(self) -> list[str]:
        """A line on how each data set was read, and any on what is assumed of a function."""
        lines = [report.data_line(source) for source in self._plan.sources.values()]
        return [*lines, *report.assumptions(self._plan, self._tables)]

    def network(self, row: int) -> "Network | Any":
        """The network that was drawn for this row of `trials`, ready for `verify`.

        A function that made the networks is called again. If it gives features, so does this.
        """
        trial = self._plan.find_trial(row)
        if isinstance(trial.job, FunctionJob):
            return trial.job.make(trial.number, trial.width, self._tables.digests[row]).value
        return trial.network()

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`, except for the name of the data file."""
        facts = {
            "out": self.out and str(self.out),
            "undecided": self.undecided,
            "summary": [dict(row) for row in self._tables.summary],
        }
        if self._tables.widths:
            facts["widths"] = [dict(row) for row in self._tables.widths]
        return facts

    def __repr__(self) -> str:
        head = f"<Sweep of {report.size_phrase(self._tables.summary)}>"
        return "\n".join([head, *report.assumptions(self._plan, self._tables)])

    def __getstate__(self) -> dict[str, Any]:
        """Without `out` the trials lie in a temporary folder, so a pickle has to hold them."""
        trials = self._files[TRIALS]
        if self.out is None and isinstance(trials, Path):
            return vars(self) | {"_files": {**self._files, TRIALS: trials.read_bytes()}}
        return vars(self)

    @cached_property
    def _picture(self) -> SweepPicture:
        return SweepPicture(self._tables.summary, self._plan.title)

    def _draw(self, ax: "Axes") -> None:
        function = self._plan.function
        self._picture.draw_probability(ax, function.name if function else "measured")

    def _fill(self, figure: "Figure") -> "Axes":
        return self._picture.fill(figure)

    def _figure_size(self) -> tuple[float, float]:
        return self._picture.size


def _read_csv(file: bytes | Path, *integer_columns: str) -> "DataFrame":
    """Read back exactly the floats that were written. Only an empty cell counts as missing."""
    import pandas

    types = {"data": str, "layers": str}
    nullable_integers = dict.fromkeys(("minimal_width", *integer_columns), "Int64")
    # Before 3.1, pandas' default parser can be wrong in a float's last digit.
    is_inexact = tuple(map(int, pandas.__version__.split(".")[:2])) < (3, 1)
    precision: dict[str, Any] = {"float_precision": "round_trip"} if is_inexact else {}
    return pandas.read_csv(
        io.BytesIO(file) if isinstance(file, bytes) else file,
        dtype=types | nullable_integers,
        keep_default_na=False,
        na_values=[""],
        **precision,
    )


@dataclass(frozen=True)
class Replay:
    """A row of `trials.csv` that was decided again, with a certificate."""

    row: int
    """The row's number in the column `row` of `trials.csv`."""
    verdict: str
    """The new verdict: "separable" or "inseparable"."""
    recorded: str | None
    """The verdict in `trials.csv`; None if that file does not have the row."""
    certificate: Path
    """The file in which the certificate was saved."""
    data: Path
    """The file to check the certificate against."""
    data_name: str
    """The name of the data set, as in the column `data`."""
    trial: int
    """The number of the trial, from 0."""
    network: Network
    """The network that the trial drew."""

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        facts = {"row": self.row, "verdict": self.verdict, "recorded": self.recorded}
        return facts | {"certificate": str(self.certificate), "data": str(self.data)}
