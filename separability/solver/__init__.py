"""The solver: it decides whether two classes are separable, and brackets their margin.

Floats *propose* an answer, in `propose/`. An error bound or exact arithmetic *proves* it, in
`prove/`. The modules here join the two. Start at `ladder.py` for the verdict and at `margin.py` for
the margin.

These terms are used throughout:

- A *signed row* is z = y (x, 1), for a point x with the sign y, +1 or -1, of its class.
- A row's *score* under a plane is y (w · x + b). It is positive if the row is on its own side.
- Positive weights *balance* some rows if the weighted sum of their signed rows is zero. The convex
  hulls of the two classes then share a point, which is called an *overlap*.
- The *support* of an overlap or a margin is the set of rows that have positive weight.
- A row's *slack* is 1 minus its score. The squared hinge loss sums the squared positive slacks.
"""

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
