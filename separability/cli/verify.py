"""The options of `verify`, and its loop over the files."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from separability.cli.batch import each_file, not_written, worst
from separability.cli.clock import Clock
from separability.cli.networks import NetworkOptions
from separability.cli.options import EngineOption, JsonFlag, TimeLimitOption
from separability.cli.output import complain, say, say_facts, say_json, warn
from separability.cli.progress import Progress
from separability.cli.reading import DataOptions
from separability.cli.status import FAILURES, Status
from separability.cli.targets import OutputOptions, Targets
from separability.errors import InputError
from separability.support.files import write_csv

if TYPE_CHECKING:
    from separability.api.decision import Decision
    from separability.api.several import Decisions

_JSON_KEYS = ("verdict", "rows", "columns", "margin")
_MARGIN_SHARE = 0.9
"""A margin that is cut short leaves some time for the certificate."""


def verify(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE",
            help="CSV or other delimited text, Excel, Parquet, .npy, .npz, LIBSVM or ARFF. "
            "A - is standard input.",
        ),
    ],
    data: DataOptions,
    outputs: OutputOptions,
    network: NetworkOptions,
    as_json: JsonFlag = False,
    margin: Annotated[
        bool,
        typer.Option("--margin/--no-margin", help="The margin can cost more than the verdict."),
    ] = True,
    expect: Annotated[
        Literal["separable", "inseparable"] | None,
        typer.Option(help="Exit with status 1 on the other verdict."),
    ] = None,
    engine: EngineOption = "auto",
    time_limit: TimeLimitOption = None,
) -> Status:
    """Decide whether a hyperplane separates the classes, with the margin or the reason why not.

    With more than two classes: every pair, each against the rest, and all at once.

    The exit status is 0 for an answer, 1 for an unexpected one, 2 for bad input and 3 for
    undecided.
    """
    clock = Clock(time_limit, len(files))
    from separability.cli.verify import records

    data.read_options()
    if outputs.save_network is not None and network == NetworkOptions():
        raise InputError("there is no network to save; draw one with --width")
    planned = outputs.plan(files, [data.labels, network.network])
    job = _Job(data, network, as_json, margin, expect, engine, clock)
    report: list[dict[str, object]] = []

    def work(file: str, targets: Targets) -> Status:
        decision = job.decide(file)
        if outputs.csv is not None:
            report.extend(records.report_rows(file, decision))
        return worst([job.judge(file, decision), job.write(file, decision, targets)])

    def record_failure(file: str, verdict: str | None, cause: str) -> None:
        report.append({"file": file, "verdict": verdict, "note": cause})

    status = each_file(planned, work, record_failure, _JSON_KEYS if as_json else ())
    if outputs.csv is not None:
        write_csv(outputs.csv, records.REPORT_COLUMNS, report)
    return status


@dataclass(frozen=True)
class _Job:
    """What is done with each file."""

    data: DataOptions
    network: NetworkOptions
    as_json: bool
    margin: bool
    expect: str | None
    engine: str
    clock: Clock

    def decide(self, file: str) -> "Decision | Decisions":
        """Print the answer. The verdict comes first, since the margin may take long."""
        from separability.api.verify import answer, pose
        from separability.cli.verify import records, wording

        share = self.clock.next_share()
        with self.clock.enforced():
            question = pose(self.data.read(file), self.data.positive, self.data.negative)
            network = self.network.build(question.points)
        with Progress("deciding") as progress:
            decision = answer(question, network, self.engine, self.clock.solving(progress.note))
        if not self.as_json:
            say(wording.headline(file, decision))
        if self.margin:
            with Progress("finding the margin") as progress:
                budget = self.clock.solving(progress.note, _MARGIN_SHARE * share)
                decision = decision.with_margin(budget)
        if self.as_json:
            say_json(records.json_object(file, decision))
        else:
            wording.say_details(decision)
        for warning in decision.warnings:
            warn(f"{file}: {warning}")
        return decision

    def judge(self, file: str, decision: "Decision | Decisions") -> Status:
        if decision.reason is not None:
            return Status.UNDECIDED
        if self.expect in (None, decision.verdict.name):
            return Status.ANSWERED
        complain(f"{file} is {decision.verdict.name}, but was expected to be {self.expect}")
        return Status.REFUTED

    def write(self, file: str, decision: "Decision | Decisions", targets: Targets) -> Status:
        """Write the certificate, the picture and the network, as far as they were asked for."""
        written, status = [], Status.ANSWERED
        try:
            with Progress("writing") as progress:
                budget = self.clock.writing(progress.note)
                if targets.network is not None and decision.network is not None:
                    decision.network.save(targets.network)
                    written.append(targets.network)
                if targets.certificate is not None:
                    with self.clock.enforced():
                        certificate = decision.certificate(budget)
                    certificate.save(targets.certificate)
                    written.append(targets.certificate)
                if targets.plot is not None:
                    from separability.cli.verify.picture import draw

                    draw(file, decision, targets.plot, budget)
                    written.append(targets.plot)
        except FAILURES as error:
            status = not_written(
                [p for p in vars(targets).values() if p and p not in written], error
            )
        if not self.as_json:
            say_facts({"Written": ", ".join(map(str, written))})
        return status
