"""The study of Cutuli, Miao and Zhu, redone exactly."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from separability.errors import LimitReached
from separability.questions.reproduce.claims import COLUMNS
from separability.questions.reproduce.execution import run_study
from separability.questions.reproduce.experiments import FULL_TRIALS, WITHOUT_SKLEARN, has_sklearn
from separability.questions.reproduce.report import tally
from separability.support.answer import TimeLimit, as_budget, warn_caller
from separability.support.budget import enforced
from separability.support.files import PathLike

if TYPE_CHECKING:
    from pandas import DataFrame

_GRACE_SECONDS = 0.25
"""For the trials that are under way at the time limit."""


def reproduce(
    out: PathLike,
    figures: int | str | Iterable[int | str] = (),
    *,
    trials: int = FULL_TRIALS,
    svm: bool = True,
    gs22: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: TimeLimit = None,
    progress: Callable[[int, int], None] | None = None,
) -> "DataFrame":
    """Write these figures, or all, with their tables into `out`, and return the tested claims.

    `trials` is for the study's own figures; the other experiments scale with it. `gs22` is a
    folder that holds GS22's `check20.csv` and `check21.csv`. After `time_limit` seconds it raises
    `LimitReached`, and a second call resumes. The table's `attrs` hold the `tally` of its verdicts
    and the number of `undecided` networks.
    """
    budget = as_budget(time_limit)

    def report(done: int, total: int) -> None:
        if progress is not None:
            progress(done, total)
        budget.check()

    warn_caller([WITHOUT_SKLEARN] * (not has_sklearn()))
    try:
        with enforced(budget, _GRACE_SECONDS):
            tables = run_study(
                Path(out),
                figures
                if isinstance(figures, Iterable) and not isinstance(figures, str)
                else [figures],
                trials,
                svm=svm,
                gs22=None if gs22 is None else Path(gs22),
                jobs=jobs,
                scheduler=scheduler,
                progress=report,
                note=budget.check,
            )
    except LimitReached:
        if budget.remaining:
            raise
        raise LimitReached(
            f"the time limit of {budget.seconds:g} s ran out; the finished trials are kept, so "
            "run again to go on"
        ) from None
    import pandas

    claims = pandas.DataFrame(tables["claims"], columns=COLUMNS)
    claims.attrs["tally"] = tally(tables["claims"])
    claims.attrs["undecided"] = sum(row["undecided"] for row in tables["cost"])
    return claims
