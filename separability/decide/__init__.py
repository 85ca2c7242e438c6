"""The loop of propose and prove: verdicts and margins."""

from separability.decide.engines import ENGINES
from separability.decide.ladder import decide
from separability.decide.margin import bracket_margin
from separability.decide.verdicts import Bracket, Inseparable, Separable, Undecided, Verdict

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
