"""Run the experiments into one folder, then draw everything from the stored trials."""

from collections.abc import Callable, Iterable
from pathlib import Path

from separability.questions.folder import PAGE, Row, claim, write_record
from separability.questions.reproduce import training
from separability.questions.reproduce.experiments import (
    FIGURES,
    choose_figures,
    experiments_of,
    plan_experiment,
    scaled_trials,
)
from separability.questions.reproduce.plot import draw_figure
from separability.questions.reproduce.report import TABLES, write_report
from separability.questions.reproduce.result import Results
from separability.questions.sweep.execution import claim_folder, write_results
from separability.questions.sweep.store import STORE_FILE, Job, Listener, open_store
from separability.questions.sweep.tables import SUMMARY
from separability.support.files import write_csv
from separability.support.parallel import connect
from separability.support.validation import require_int, require_memory
from separability.support.workers import worker_count

RUNS = "runs"
_BYTES_A_TRIAL = 20_000


def run_study(
    folder: Path,
    figures: Iterable[str | int],
    trials: int,
    *,
    svm: bool = True,
    gs22: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Listener | None = None,
    note: Callable[[str], None] = lambda text: None,
) -> dict[str, list[Row]]:
    """Make these figures, or all, and return the derived tables.

    What an earlier call finished in this folder stays on the page and among the claims.
    """
    wanted, workers = choose_figures(figures, gs22), worker_count(jobs)
    require_memory(
        require_int("trials", trials) * _BYTES_A_TRIAL, "the study", "choose fewer trials"
    )
    if scheduler is not None:
        connect(scheduler).close()  # refuses before any work
    every = [name for names in FIGURES.values() for name in names]
    outputs = [f"{name}.{end}" for name in (*FIGURES, *every, *TABLES) for end in ("png", "csv")]
    identity = {"command": "reproduce", "trials": trials}
    runs, stored = folder / RUNS, folder / STORE_FILE
    outputs += [RUNS, PAGE, STORE_FILE]
    claim(folder, identity, outputs, lambda: runs.is_dir() and stored.is_file())
    runs.mkdir(exist_ok=True)

    possible = choose_figures((), gs22)
    shown = [name for name in possible if name in wanted or (folder / f"{name}.png").exists()]
    asked = experiments_of(wanted, svm)
    plans = {
        name: plan_experiment(name, trials, runs, gs22)
        for name in experiments_of(shown, svm=True)
        if name in asked or (runs / name / SUMMARY).exists()
    }
    for name, plan in plans.items():
        claim_folder(plan, runs / name, in_study=True)
    write_record(folder, identity)
    sources = plans["narrow"].sources.values() if "narrow" in plans else ()
    trained = [training.TrainingJob(s, scaled_trials(training.TRIALS, trials)) for s in sources]
    work: list[Job] = [*(job for plan in plans.values() for job in plan.jobs), *trained]

    with open_store(folder) as store:
        store.complete(work, workers, scheduler, progress)
        results = Results(store, plans, {}, trained)
        for name, plan in plans.items():
            note(f"writing {name}.csv")
            rows = results.summaries[name] = write_results(plan, runs / name, store).summary
            write_csv(folder / f"{name}.csv", list(rows[0]), rows)
        shown = [name for name in shown if not FIGURES[name] or FIGURES[name][0] in plans]
        for name in shown:
            note(f"drawing {name}.png")
            draw_figure(name, folder, results)
        note("testing the claims")
        return write_report(folder, shown, results)
