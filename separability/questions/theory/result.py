"""What a comparison found, and its files."""

import json
import math
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from separability.questions.folder import Outputs
from separability.questions.theory.guarantees import MarginRow, ProbabilityRow
from separability.questions.theory.plot import COLUMNS, curve_rows, draw_curve, draw_widths
from separability.solver.warm_start import MinimalWidth
from separability.support.answer import Answer
from separability.support.files import PathLike, write_csv, write_text
from separability.support.text import counted, power_text, success_text
from theory import GaussianWidth, Prediction, Question, Width, largest_gamma
from theory.rationals import show

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FORMAT = 1
OUTPUTS = Outputs(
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
_BOUND_COLUMNS = ("bound", "kind", "log10_width", "applies", "note", "width", "status")
_DIGITS = 12


@dataclass(frozen=True, eq=False, repr=False)
class BoundComparison(Answer):
    """How wide one random ReLU layer must be: measured, predicted, and by each bound."""

    name: str
    """The file or the built-in data set."""
    question: Question
    """The data's geometry, λ and η."""
    constant: Fraction
    """GS22's C."""
    trials: int
    """The number of networks that were measured."""
    gaussian_width: GaussianWidth
    """GS22's w."""
    k: Fraction
    """GS22's projection dimension, which rests on C."""
    widths: dict[str, Width]
    """Each row of `bounds.csv`, by name."""
    margins: dict[str, MarginRow]
    """Margins on the features of GS22's Algorithm 1."""
    probabilities: dict[str, ProbabilityRow]
    """Each guaranteed chance of a useful neuron, beside the data's own."""
    prediction: Prediction
    """The predicted curve, with `probability(widths)` and `width(probability)`."""
    notes: tuple[str, ...]
    """What was guessed in reading the data."""
    _minimal_widths: tuple[MinimalWidth, ...]

    @property
    def tightest(self) -> Width:
        """The least sufficient width that runs no separability trial."""
        return self._least("sufficient")

    @property
    def table(self) -> "pd.DataFrame":
        """The rows of `bounds.csv`."""
        import pandas as pd

        return pd.DataFrame(self.to_json()["bounds"]).astype({"width": "Int64"})

    @property
    def curve(self) -> "pd.DataFrame":
        """The rows of `curve.csv`: the measured and the predicted chance of separation."""
        import pandas as pd

        rows = curve_rows(self._minimal_widths, self.prediction)
        return pd.DataFrame(rows, columns=list(COLUMNS), dtype=float).astype({"width": int})

    def headline(self) -> str:
        """The question, as the command's first line."""
        level = success_text(self.question.eta)
        return f"{self.name}: random ReLU neurons that separate it with probability {level}"

    def facts(self) -> dict[str, str]:
        """The command's answer: the measured width, the predicted one, the sandwich and GS22's."""
        data, predicted = self.question.data, self.widths["predicted"]
        return {
            "measured": self._measured(),
            "predicted": f"{self._text('predicted')}, with no trial; this is no bound"
            if predicted.applies
            else predicted.note,
            "proved": self._sandwich(),
            "GS22": self._gs22(),
            "data": f"N = {data.count:,}, d = {data.dimension:,}, R = {show(data.radius)}, "
            f"δ = {show(data.gap)}; biases uniform on [-λ, λ], λ = {show(self.question.max_bias)}",
            "read": "; ".join(self.notes),
        }

    def _least(self, kind: str) -> Width:
        def order(width: Width) -> tuple[bool, float]:
            return not width.applies, math.inf if width.log10_width is None else width.log10_width

        return min((width for width in self.widths.values() if width.kind == kind), key=order)

    def _text(self, name: str) -> str:
        return power_text(self.widths[name].log10_width)

    def _measured(self) -> str:
        if not self.widths["measured"].applies:
            return self.widths["measured"].note
        text = f"{self._text('measured')}, in {counted(self.trials, 'trial')}"
        names = ("measured lower limit", "measured upper limit")
        if not all(self.widths[name].applies for name in names):
            return text
        level = f"{100 * (1 - 2 * self.question.alpha):g}%"
        return f"{text} ({level} confidence interval: {' to '.join(map(self._text, names))})"

    def _sandwich(self) -> str:
        least, best = self.widths["unsplit overlap"], self.tightest
        text = f"at most {self._text(best.name)} ({best.name} bound)"
        if least.applies:
            text = f"at least {self._text(least.name)} ({least.name}) and {text}"
        sampled = "sampled" in (least.status, best.status)
        return f"{text}, with {self.question.confidence}" if sampled else text

    def _gs22(self) -> str:
        best, free = self._least("gs22"), self.widths["q"]
        if best.log10_width is None:
            return best.note
        text = f"{self._text(best.name)} by its bound {best.name}"
        text += "" if best.applies else ", whose hypotheses this network does not meet"
        if best.status == "illustrative":
            return f"{text} (illustrative, C = {show(self.constant)})"
        if free.log10_width is None:
            return text
        return f"{text}; {self._text('q')} by q (illustrative, C = {show(self.constant)})"

    def __repr__(self) -> str:
        names = ("measured", "predicted", self.tightest.name)
        return f"<BoundComparison: {', '.join(f'{name} {self._text(name)}' for name in names)}>"

    def _draw(self, ax: "Axes") -> None:
        rows, eta = curve_rows(self._minimal_widths, self.prediction), self.question.eta
        draw_curve(ax, rows, self.widths, self.tightest, 1 - eta)
        gs22 = power_text(self._least("gs22").log10_width)
        ax.set_title(
            f"One random ReLU layer on {self.name:.40}\n"
            f"Widths are for probability {success_text(eta)}; GS22's best is {gs22}"
        )

    def _figure_size(self) -> tuple[float, float]:
        return 7.5, 5.2

    def to_json(self) -> dict[str, Any]:
        """The stored form. Lengths are decimal strings, since they may lie beyond the doubles."""
        question, data = self.question, self.question.data
        lengths = {
            "radius": data.radius,
            "gap": data.gap,
            "gamma": largest_gamma(data),
            "gaussian_width": self.gaussian_width.value,
            "gaussian_width_error": self.gaussian_width.error,
            "k": self.k,
            "constant": self.constant,
            "max_bias": question.max_bias,
        }
        return {
            "format": FORMAT,
            "data": self.name,
            "rows": data.count,
            "columns": data.dimension,
            **{name: show(value, _DIGITS) for name, value in lengths.items()},
            "eta": question.eta,
            "trials": self.trials,
            "effort": question.effort,
            "seed": question.seed,
            "confidence": 1 - question.alpha,
            "bounds": [_bound_record(row) for row in self.widths.values()],
            "margins": [_record("margin", row) for row in self.margins.values()],
            "probabilities": [_record("bound", row) for row in self.probabilities.values()],
        }

    def save(self, folder: PathLike) -> None:
        """Write the tables, the JSON form and the figures, replacing an earlier comparison."""
        folder, stored = OUTPUTS.claim(folder), self.to_json()
        self.save_plot(folder / "curve.png")
        write_csv(folder / "curve.csv", COLUMNS, curve_rows(self._minimal_widths, self.prediction))
        draw_widths(folder / "bounds.png", list(self.widths.values()), self.question, self.name)
        for table in ("bounds", "margins", "probabilities"):
            write_csv(folder / f"{table}.csv", list(stored[table][0]), stored[table])
        write_text(folder / "comparison.json", json.dumps(stored, indent=1, allow_nan=False) + "\n")


def _bound_record(width: Width) -> dict[str, Any]:
    record = _record("bound", width) | {"width": width.neurons}
    return {name: record[name] for name in _BOUND_COLUMNS}


def _record(key: str, row: Width | MarginRow | ProbabilityRow) -> dict[str, Any]:
    def stored(value: Any) -> Any:
        return show(value, _DIGITS) if isinstance(value, Fraction) else value

    return {key if name == "name" else name: stored(value) for name, value in asdict(row).items()}
