"""Run a plan into a folder."""

from pathlib import Path

from separability.studies.sweep import page
from separability.studies.sweep.folder import RECORD, claim, versions_text
from separability.studies.sweep.grid import PARAMETERS
from separability.studies.sweep.plan import SweepPlan
from separability.studies.sweep.plots import draw_sweep, varying_parameters
from separability.studies.sweep.store import FILE_NAME, Listener, Store, open_store
from separability.studies.sweep.summary import Row, summarise, write_trials
from separability.studies.sweep.svm import require_svm
from separability.studies.sweep.workers import check_scheduler
from separability.support.files import write_csv, write_text

SPEC, SUMMARY, TRIALS = "spec.toml", "summary.csv", "trials.csv"
FIGURE, PAGE = "figure.png", "index.html"
OUTPUTS = (RECORD, SPEC, SUMMARY, TRIALS, FIGURE, PAGE, FILE_NAME)


def run_sweep(
    plan: SweepPlan,
    folder: Path,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Listener | None = None,
) -> list[Row]:
    """Run or resume the trials, write both tables, and return the summary."""
    workers = plan.workers(jobs)
    if "svm" in plan.spec.metrics:
        require_svm()
    if scheduler is not None:
        check_scheduler(scheduler)
    claim_folder(plan, folder)
    with open_store(folder) as store:
        store.complete(plan.jobs, workers, scheduler, progress)
        return write_tables(plan, folder, store)


def claim_folder(plan: SweepPlan, folder: Path) -> None:
    """Make the folder this plan's, and write its spec there."""
    claim(folder, plan.identity, OUTPUTS)
    write_text(folder / SPEC, plan.spec.to_toml())


def write_tables(plan: SweepPlan, folder: Path, store: Store) -> list[Row]:
    """Write `trials.csv` and `summary.csv` from stored trials, and return the summary."""
    rows = summarise(store, plan)
    write_trials(folder / TRIALS, store, plan)
    write_csv(folder / SUMMARY, list(rows[0]), rows)
    return rows


def write_report(plan: SweepPlan, folder: Path, rows: list[Row]) -> None:
    """Draw the figure, and write the page that holds it with the summary and the spec."""
    spec = plan.spec
    title = spec.title
    if len(plan.sources) == 1:
        title += f": {plan.jobs[0].source.name}"
    draw_sweep(folder / FIGURE, rows, title)
    measured = [name for name in rows[0] if name not in (*PARAMETERS, "seed")]
    undecided = sum(row["undecided"] for row in rows)
    parts = [
        page.paragraph(
            f"{len(rows) * spec.trials:,} networks, of which {undecided:,} are undecided. Every "
            "other verdict is proved on the network's true features. The band of a probability is "
            "an exact 95% binomial interval; an accuracy is a lower bound on the best."
        ),
        page.picture(folder / FIGURE, title),
        page.heading("Summary"),
        page.table([*varying_parameters(rows), *measured], rows),
        page.heading("Spec"),
        page.listing(spec.to_toml()),
        page.paragraph(versions_text()),
    ]
    page.write_page(folder / PAGE, title, parts)
