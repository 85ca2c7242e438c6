"""`reproduce`: run the study's experiments into one folder, and test its claims."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from separability.errors import LimitReached
from separability.questions.folder import (
    PAGE,
    Contents,
    Row,
    TableFile,
    claim,
    write_folder,
    write_record,
)
from separability.questions.reproduce import plot, report, training
from separability.questions.reproduce.claims import COLUMNS, claim_rows
from separability.questions.reproduce.experiments import (
    FIGURES,
    FULL_TRIALS,
    choose_figures,
    construction_rows,
    data_view_rows,
    experiments_of,
    has_sklearn,
    plan_experiment,
    scaled_trials,
)
from separability.questions.reproduce.result import Results, cost_rows, training_rows, width_rows
from separability.questions.sweep.execution import claim_folder, write_results
from separability.questions.sweep.plan import SweepPlan
from separability.questions.sweep.store import STORE_FILE, Job, open_store
from separability.questions.sweep.tables import SUMMARY
from separability.support.answer import TimeLimit, as_budget, warn_caller
from separability.support.budget import Budget, enforced
from separability.support.figures import FORMATS
from separability.support.files import PathLike
from separability.support.parallel import connect
from separability.support.validation import require_int, require_memory
from separability.support.workers import worker_count

if TYPE_CHECKING:
    from pandas import DataFrame

RUNS = "runs"
"""The subfolder that has a sweep's folder for each experiment."""
_DERIVED_TABLES: dict[str, Callable[[Results], Iterable[Row]]] = {
    "claims": claim_rows,
    "widths": width_rows,
    "training": training_rows,
    "cost": cost_rows,
}
_ILLUSTRATION_TABLES = {"figure01": construction_rows, "figure02": data_view_rows}
_BYTES_PER_TRIAL = 20_000
_GRACE_SECONDS = 0.25
"""How long the trials that are running at the time limit may take to finish."""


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
    """Repeat the study of Cutuli, Miao and Zhu in the folder `out`, and return its tested claims.

    `figures` are the numbers or names of the figures to make; all by default. Figures that an
    earlier call finished in this folder stay on the page and among the claims. `trials` is the
    number of networks at each point of the study's own figures, and the other experiments scale
    with it. `svm=False` leaves out the study's SVM. `gs22` is a folder that holds GS22's
    `check20.csv` and `check21.csv`. `jobs`, `scheduler` and `progress` are as for `sweep`.

    After `time_limit` seconds it raises `LimitReached`, and a second call resumes. The table's
    `attrs` hold the `tally` of its verdicts and the number of `undecided` networks.
    """
    folder, budget = Path(out), as_budget(time_limit)
    gs22 = None if gs22 is None else Path(gs22)
    if isinstance(figures, str) or not isinstance(figures, Iterable):
        figures = [figures]
    if not has_sklearn():
        warn_caller([report.WITHOUT_SKLEARN])

    def on_progress(done: int, total: int) -> None:
        if progress is not None:
            progress(done, total)
        budget.check()

    with _time_limit(budget):
        wanted, workers = choose_figures(figures, gs22), worker_count(jobs)
        size = require_int("trials", trials) * _BYTES_PER_TRIAL
        require_memory(size, "the study", "choose fewer trials")
        if scheduler is not None:
            connect(scheduler).close()  # so that a wrong address is refused before any work
        shown, plans = _claim_and_plan(folder, wanted, trials, svm, gs22)
        sources = plans["narrow"].sources.values() if "narrow" in plans else ()
        training_trials = scaled_trials(training.TRIALS, trials)
        trained = [training.TrainingJob(source, training_trials) for source in sources]
        work: list[Job] = [*(job for plan in plans.values() for job in plan.jobs), *trained]
        with open_store(folder) as store:
            store.complete(work, workers, scheduler, on_progress)
            summaries = {}
            for name, plan in plans.items():
                budget.check(f"writing {name}.csv")
                summaries[name] = write_results(plan, folder / RUNS / name, store).summary
            budget.check("testing the claims")
            results = Results(store, plans, summaries, trained)
            tables = {name: list(make(results)) for name, make in _DERIVED_TABLES.items()}
        tables |= {name: make() for name, make in _ILLUSTRATION_TABLES.items() if name in shown}
    contents = _contents(shown, summaries | tables, budget)
    write_folder(folder, contents, while_drawing=partial(_time_limit, budget))
    return _claims_frame(tables)


@contextmanager
def _time_limit(budget: Budget) -> Iterator[None]:
    """Stop the block when the time is up, with a message that says how to resume."""
    try:
        with enforced(budget, _GRACE_SECONDS):
            yield
    except LimitReached:
        if budget.remaining:  # some other limit was reached
            raise
        raise LimitReached(report.out_of_time(budget.seconds)) from None


def _claim_and_plan(
    folder: Path, wanted: list[str], trials: int, svm: bool, gs22: Path | None
) -> tuple[list[str], dict[str, SweepPlan]]:
    """Claim the folder and its subfolders. Return the figures to show and the experiments' plans.

    Both include what an earlier call finished in this folder.
    """
    experiments = [name for names in FIGURES.values() for name in names]
    stems = (*FIGURES, *experiments, *_DERIVED_TABLES)
    outputs = [f"{stem}{end}" for stem in stems for end in (*FORMATS, ".csv")]
    identity, runs = {"command": "reproduce", "trials": trials}, folder / RUNS

    def holds_a_study() -> bool:
        return runs.is_dir() and (folder / STORE_FILE).is_file()

    claim(folder, identity, [*outputs, RUNS, PAGE, STORE_FILE], holds_a_study)
    runs.mkdir(exist_ok=True)

    possible = choose_figures((), gs22)
    figures = [name for name in possible if name in wanted or (folder / f"{name}.png").exists()]
    asked_for = experiments_of(wanted, svm)
    plans = {
        name: plan_experiment(name, trials, runs, gs22)
        for name in experiments_of(figures, svm=True)
        if name in asked_for or (runs / name / SUMMARY).exists()
    }
    for name, plan in plans.items():
        claim_folder(plan, runs / name, in_study=True)
    write_record(folder, identity)
    # A figure needs its first experiment, if it has any.
    shown = [name for name in figures if not FIGURES[name] or FIGURES[name][0] in plans]
    return shown, plans


def _contents(shown: list[str], tables: dict[str, list[Row]], budget: Budget) -> Contents:
    """The files of the study's folder. `tables` has the rows of each CSV file, by its stem."""
    files = [TableFile(f"{name}.csv", rows) for name, rows in tables.items() if rows]
    figures = [plot.figure_file(name, tables, budget.check) for name in shown]
    page = report.page({figure.name: figure.caption for figure in figures}, tables)
    return Contents(files, figures, page)


def _claims_frame(tables: dict[str, list[Row]]) -> "DataFrame":
    import pandas

    claims = pandas.DataFrame(tables["claims"], columns=COLUMNS)
    claims.attrs["tally"] = report.tally(claims["verdict"])
    claims.attrs["undecided"] = sum(row["undecided"] for row in tables["cost"])
    return claims
