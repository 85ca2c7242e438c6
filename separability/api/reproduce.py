"""The study of Cutuli, Miao and Zhu, redone exactly."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from separability.studies.reproduce.claims import COLUMNS
from separability.studies.reproduce.experiments import FULL_TRIALS, WITHOUT_SKLEARN, has_sklearn
from separability.studies.reproduce.run import run_study
from separability.support.files import PathLike

if TYPE_CHECKING:
    from pandas import DataFrame


def reproduce(
    out: PathLike,
    figures: int | str | Iterable[int | str] = (),
    *,
    trials: int = FULL_TRIALS,
    svm: bool = True,
    gs22: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> "DataFrame":
    """Write these figures, or all, with their tables into `out`, and return the tested claims.

    `trials` is for the study's own figures; the other experiments scale with it. `gs22` is a
    folder that holds GS22's `check20.csv` and `check21.csv`. A second call resumes.
    """
    import pandas

    if not has_sklearn():
        warnings.warn(WITHOUT_SKLEARN, stacklevel=2)
    tables = run_study(
        Path(out),
        figures if isinstance(figures, Iterable) and not isinstance(figures, str) else [figures],
        trials,
        svm=svm,
        gs22=None if gs22 is None else Path(gs22),
        jobs=jobs,
        scheduler=scheduler,
    )
    return pandas.DataFrame(tables["claims"], columns=COLUMNS)
