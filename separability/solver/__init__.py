"""The loop of propose and prove: verdicts and margins."""

from separability.solver.ladder import ENGINES, decide
from separability.solver.margin import bracket_margin
from separability.solver.verdicts import Bracket, Inseparable, Separable, Undecided, Verdict

__all__ = [
    "ENGINES",
    "Bracket",
    "Inseparable",
    "Separable",
    "Undecided",
    "Verdict",
    "bracket_margin",
    "decide",
]
