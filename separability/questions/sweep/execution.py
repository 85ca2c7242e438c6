"""Run the trials of a plan in its results folder, and write the folder's files."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from separability.questions.folder import (
    PAGE,
    RECORD,
    Contents,
    FigureFile,
    OtherFile,
    TableFile,
    claim,
    write_folder,
    write_record,
)
from separability.questions.sweep import page, report
from separability.questions.sweep.columns import MEANINGS
from separability.questions.sweep.function_trials import FunctionJob
from separability.questions.sweep.plan import SweepPlan
from separability.questions.sweep.plot import SweepPicture
from separability.questions.sweep.predicted import KEY_PREFIX, prediction_jobs
from separability.questions.sweep.store import STORE_FILE, Job, Listener, Store, open_store
from separability.questions.sweep.tables import (
    SUMMARY,
    TRIALS,
    WIDTHS,
    SweepTables,
    make_tables,
    trial_columns,
    write_trials,
)
from separability.questions.sweep.trials import require_svm
from separability.support.figures import figure_files
from separability.support.files import write_text
from separability.support.parallel import connect

SPEC = "spec.toml"
OUTPUTS = (RECORD, SPEC, SUMMARY, TRIALS, WIDTHS, *figure_files(report.FIGURE), PAGE, STORE_FILE)


def run_sweep(
    plan: SweepPlan,
    folder: Path,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Listener | None = None,
    with_figure: bool = False,
) -> SweepTables:
    """Run the trials that the folder does not hold yet, and write the results."""
    workers = plan.workers(jobs)
    if "svm" in plan.spec.metrics:
        require_svm()
    if scheduler is not None:
        connect(scheduler).close()  # so that a wrong address is refused before the folder is made
    claim_folder(plan, folder)
    work: list[Job] = [*plan.jobs, *(each for job in plan.jobs for each in prediction_jobs(job))]
    with open_store(folder) as store:
        untested = []
        for job in plan.jobs:
            if isinstance(job, FunctionJob):
                untested += job.require_unchanged(store, workers, scheduler)
        store.complete(work, workers, scheduler, progress)
        tables = write_results(plan, folder, store, with_figure)
    return tables._replace(untested=untested)


def claim_folder(plan: SweepPlan, folder: Path, in_study: bool = False) -> None:
    """Claim the folder for this plan.

    A folder that holds fewer trials keeps its files until the additional trials are done. With
    `in_study`, the folder lies inside that of `reproduce`, which is claimed already.
    """

    def holds_only_our_trials() -> bool:
        if in_study:
            return True
        if not (folder / STORE_FILE).is_file():
            return False
        with open_store(folder) as store:
            counts = store.counts()
        our_keys = {job.key for job in plan.jobs}
        return all(
            key.startswith(KEY_PREFIX) or (key in our_keys and count <= plan.spec.trials)
            for key, count in counts.items()
        )

    claim(folder, plan.identity, OUTPUTS, holds_only_our_trials, may_grow="trials")
    if not (folder / SPEC).exists():
        write_text(folder / SPEC, plan.spec.to_toml())


def write_results(
    plan: SweepPlan, folder: Path, store: Store, with_figure: bool = False
) -> SweepTables:
    """Write the spec and the tables of the stored trials, and if asked the figure and the page."""
    tables, spec_text = make_tables(store, plan), plan.spec.to_toml()
    of_trials = {name: MEANINGS[TRIALS][name] for name in trial_columns(plan)}
    files: list[TableFile | OtherFile] = [
        OtherFile(TRIALS, partial(write_trials, store=store, plan=plan), of_trials),
        TableFile(SUMMARY, tables.summary, MEANINGS[SUMMARY]),
        OtherFile(SPEC, partial(write_text, text=spec_text)),
        OtherFile(RECORD, lambda _: write_record(folder, plan.identity)),
    ]
    if tables.widths:
        files.append(TableFile(WIDTHS, tables.widths, MEANINGS[WIDTHS]))
    contents = Contents(files, outdated=[WIDTHS] if _had_target(folder) else [])
    if with_figure:
        picture = SweepPicture(tables.summary, plan.title)
        figure = FigureFile(report.FIGURE, page.caption(tables.summary), picture.fill, picture.size)
        contents = replace(contents, figures=[figure], page=page.page(plan, tables))
    write_folder(folder, contents)
    return tables


def _had_target(folder: Path) -> bool:
    """Whether the folder's spec has a target. If not, a `widths.csv` there is the user's own."""
    try:
        return b"\ntarget = " in (folder / SPEC).read_bytes()
    except OSError:
        return False
