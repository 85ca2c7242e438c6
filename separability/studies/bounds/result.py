"""What a comparison found, and its files."""

import json
from dataclasses import asdict, dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from separability.studies.bounds.ladder import draw_widths
from separability.studies.bounds.margins import MarginRow
from separability.studies.bounds.probabilities import ProbabilityRow
from separability.studies.sweep.folder import claim
from separability.support.files import PathLike, write_csv, write_text
from separability.support.magnitudes import power_text
from theory import GaussianWidth, Question, Width, largest_gamma
from theory.rationals import show

FORMAT = 1
OUTPUTS = ("bounds.csv", "margins.csv", "probabilities.csv", "comparison.json", "bounds.png")
_DIGITS = 12


@dataclass(frozen=True, repr=False)
class Comparison:
    """Widths, margins and probabilities by name. `question` holds the data's geometry, λ and η."""

    name: str
    question: Question
    constant: Fraction
    trials: int
    gaussian_width: GaussianWidth
    k: Fraction
    widths: dict[str, Width]
    margins: dict[str, MarginRow]
    probabilities: dict[str, ProbabilityRow]

    @property
    def tightest(self) -> Width:
        """The least sufficient width that runs no separability trial."""
        found = [w for w in self.widths.values() if w.kind == "sufficient" and w.applies]
        return min(found, key=lambda width: width.log10_width or 0)

    def __repr__(self) -> str:
        measured, best = power_text(self.widths["measured"].log10_width), self.tightest
        return f"<Comparison: measured {measured}, {best.name} {power_text(best.log10_width)}>"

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
            "bounds": [
                _record("bound", row) | {"width": row.neurons} for row in self.widths.values()
            ],
            "margins": [_record("margin", row) for row in self.margins.values()],
            "probabilities": [_record("bound", row) for row in self.probabilities.values()],
        }

    def save(self, folder: PathLike) -> None:
        """Write the three tables, the JSON form and the figure, replacing an earlier comparison."""
        folder, stored = claim_folder(folder), self.to_json()
        draw_widths(folder / "bounds.png", list(self.widths.values()), self.question, self.name)
        for table in ("bounds", "margins", "probabilities"):
            write_csv(folder / f"{table}.csv", list(stored[table][0]), stored[table])
        write_text(folder / "comparison.json", json.dumps(stored, indent=1, allow_nan=False) + "\n")


def claim_folder(folder: PathLike) -> Path:
    """Make the folder, unless that would overwrite something that no comparison wrote."""
    claim(Path(folder), {"command": "theory"}, OUTPUTS)
    return Path(folder)


def _record(key: str, row: Width | MarginRow | ProbabilityRow) -> dict[str, Any]:
    def stored(value: Any) -> Any:
        return show(value, _DIGITS) if isinstance(value, Fraction) else value

    return {key if name == "name" else name: stored(value) for name, value in asdict(row).items()}
