"""Run a plan into a folder."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from separability.questions.folder import PAGE, RECORD, claim, write_record
from separability.questions.page import Grid, Heading, Listing, Page, Part, Picture
from separability.questions.sweep.plan import SweepPlan
from separability.questions.sweep.plot import varying_parameters
from separability.questions.sweep.predicted import KEY_PREFIX, PredictionJob
from separability.questions.sweep.store import FILE_NAME, Job, Listener, Store, open_store
from separability.questions.sweep.svm import require_svm
from separability.questions.sweep.tables import Row, prediction, summarise, write_trials
from separability.questions.sweep.targets import target_rows
from separability.support.figures import FORMATS
from separability.support.files import write_csv, write_text
from separability.support.parallel import connect

SPEC, SUMMARY, TRIALS, WIDTHS = "spec.toml", "summary.csv", "trials.csv", "widths.csv"
FIGURES = [f"figure{ending}" for ending in FORMATS]
OUTPUTS = (RECORD, SPEC, SUMMARY, TRIALS, WIDTHS, *FIGURES, PAGE, FILE_NAME)


class Tables(NamedTuple):
    """The rows of `summary.csv` and `widths.csv`, and why any curve has no prediction."""

    summary: list[Row]
    widths: list[Row]
    unpredicted: list[str]


def run_sweep(
    plan: SweepPlan,
    folder: Path,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Listener | None = None,
) -> Tables:
    """Run, resume or extend the trials, and write the tables."""
    workers = plan.workers(jobs)
    if "svm" in plan.spec.metrics:
        require_svm()
    if scheduler is not None:
        connect(scheduler).close()  # refuses before any work
    claim_folder(plan, folder)
    predictions = [PredictionJob(job) for job in plan.jobs if "predicted" in plan.spec.metrics]
    work: list[Job] = [*plan.jobs, *predictions]
    with open_store(folder) as store:
        store.complete(work, workers, scheduler, progress)
        reasons = dict.fromkeys(prediction(store, each.job).reason for each in predictions)
        rows = write_tables(plan, folder, store)
        widths = list(target_rows(store, plan, rows))
    if widths:
        write_csv(folder / WIDTHS, list(widths[0]), widths)
    return Tables(rows, widths, [f"a curve has no prediction: {why}" for why in reasons if why])


def claim_folder(plan: SweepPlan, folder: Path, in_study: bool = False) -> None:
    """Make the folder this plan's. One with fewer trials stays as it is until the rest are done."""

    def holds_our_trials() -> bool:
        if in_study:  # which has claimed the whole, and keeps the trials
            return True
        if not (folder / FILE_NAME).is_file():
            return False
        with open_store(folder) as store:
            counts = store.counts()
        ours = {job.key for job in plan.jobs}
        return all(
            key.startswith(KEY_PREFIX) or (key in ours and count <= plan.spec.trials)
            for key, count in counts.items()
        )

    claim(folder, plan.identity, OUTPUTS, holds_our_trials, may_grow="trials")
    if not (folder / SPEC).exists():
        write_text(folder / SPEC, plan.spec.to_toml())


def write_tables(plan: SweepPlan, folder: Path, store: Store) -> list[Row]:
    """Write `trials.csv` and `summary.csv` with the spec that made them; return the summary."""
    rows = summarise(store, plan)
    write_trials(folder / TRIALS, store, plan)
    write_csv(folder / SUMMARY, list(rows[0]), rows)
    with suppress(OSError):  # the widths of an earlier call must not outlast its trials
        if b"\ntarget = " in (folder / SPEC).read_bytes():
            (folder / WIDTHS).unlink()
    write_text(folder / SPEC, plan.spec.to_toml())
    write_record(folder, plan.identity)
    return rows


def sweep_page(plan: SweepPlan, tables: Tables) -> Page:
    """The page that holds the figure, the tables and the spec."""
    spec, rows = plan.spec, tables.summary
    varying, undecided = varying_parameters(rows), sum(row["undecided"] for row in rows)

    def table(title: str, shown: list[Row], names: list[str]) -> list[Part]:
        measured = [name for name in shown[0] if name == "width" or name not in plan.parameters]
        return [Heading(title), Grid([*dict.fromkeys(names + measured)], shown)]

    introduction = (
        f"{len(rows) * spec.trials:,} networks, of which {undecided:,} are undecided. Every "
        "other verdict is proved on the network's true features. The band of a probability is "
        "an exact 95% binomial interval; an accuracy is a lower bound on the best."
    )
    if "predicted" in spec.metrics:
        introduction += " A prediction comes from a model of the networks, and is no bound."
    parts: list[Part] = [introduction, Picture("figure")]
    if tables.widths:
        parts += table("Widths", tables.widths, [name for name in varying if name != "width"])
    parts += table("Summary", rows, varying)
    parts += [Heading("Spec"), Listing(spec.to_toml())]
    return Page(plan.title, parts)
