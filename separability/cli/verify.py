"""The options of `verify`, and its loop over the files."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import typer

import separability as sep
from separability.cli.batch import Clock, OutputOptions, Targets, each_file, not_written, worst
from separability.cli.networks import NetworkOptions
from separability.cli.options import EngineOption, JsonFlag, TimeLimitOption, panel_option
from separability.cli.output import Progress, complain, say, say_facts, say_json, say_table, warn
from separability.cli.reading import DataOptions
from separability.cli.status import FAILURES, Status
from separability.errors import InputError, LimitReached
from separability.support.files import write_csv

AnyResult: TypeAlias = "sep.Result | sep.MulticlassResult"

_JSON_KEYS = ("verdict", "rows", "columns", "margin", "hyperplane")
_MARGIN_SHARE = 0.75
"""A margin that is cut short leaves some time for the output."""
_MOST_IN_MATRIX = 20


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
    intercept: Annotated[
        bool,
        panel_option(
            "What to compare",
            None,
            "Without it, the hyperplane passes through the origin.",
            "--intercept/--no-intercept",
        ),
    ] = True,
    degree: Annotated[
        str | None,
        panel_option(
            "What to compare", "N|auto", "By a polynomial of this degree, or of the least that can."
        ),
    ] = None,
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
    if outputs.save_network is not None and network == NetworkOptions():
        raise InputError("there is no network to save; draw one with --width")
    data.validate()
    keywords = data.keywords() | network.keywords()
    keywords |= {"engine": engine, "intercept": intercept, "degree": _degree(degree)}
    planned = outputs.plan(files, [data.labels, network.network])
    all_margins = as_json or outputs.csv is not None or outputs.certificate is not None
    job = _Verification(keywords, as_json, margin, all_margins, expect, clock)
    report: list[Iterable[dict[str, object]]] = []

    def work(file: str, targets: Targets) -> Status:
        result = job.decide(file)
        if outputs.csv is not None:
            records = ({"file": file, **record} for record in result.records())
            # Many classes' pairs are listed while they are written; other results free their data.
            report.append(records if _has_many_classes(result) else list(records))
        return worst([job.judge(file, result), job.write(file, result, targets)])

    def record_failure(file: str, verdict: str | None, cause: str) -> None:
        report.append([{"file": file, "verdict": verdict, "note": cause}])

    status = each_file(planned, work, record_failure, _JSON_KEYS if as_json else ())
    if outputs.csv is not None:
        columns = ("file", *sep.Result.REPORT_COLUMNS)
        try:
            with clock.reporting():
                write_csv(outputs.csv, columns, chain.from_iterable(report))
        except LimitReached as limit:
            return worst([status, not_written([outputs.csv], limit)])
    return status


def _has_many_classes(result: AnyResult) -> bool:
    return len(getattr(result, "classes", ())) > _MOST_IN_MATRIX


def _degree(text: str | None) -> int | str | None:
    with suppress(TypeError, ValueError):
        return int(text)  # type: ignore[arg-type]
    return text


@dataclass(frozen=True)
class _Verification:
    """What is done with each file. `all_margins` is false where many classes' would go unseen."""

    keywords: dict[str, Any]
    as_json: bool
    margin: bool
    all_margins: bool
    expect: str | None
    clock: Clock

    def decide(self, file: str) -> AnyResult:
        """Print the answer. The verdict comes first, since the margin may take long."""
        share, verify = self.clock.next_share(), sep.verify
        with Progress("") as progress, self.clock.enforced(), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # they are printed from the result
            progress.note("reading")
            result = verify(file, **self.keywords, time_limit=self.clock.solving(progress.note))
        if not self.as_json:
            say(result.headline("The input" if file == "-" else file))
        if self.margin and (self.all_margins or not _has_many_classes(result)):
            result = self._with_margin(file, result, share)
        if self.as_json:
            say_json({"file": file, **self._json(result)})
        else:
            if isinstance(result, sep.MulticlassResult):
                _say_matrix(result)
            say_facts(result.facts())
        for warning in result.warnings:
            warn(warning if file in warning else f"{file}: {warning}")
        return result

    def _with_margin(self, file: str, result: AnyResult, share: float) -> AnyResult:
        try:
            with Progress("finding the margin") as progress, self.clock.enforced():
                return result.with_margin(self.clock.solving(progress.note, _MARGIN_SHARE * share))
        except LimitReached as limit:
            if result.verdict == "separable":
                warn(f"{file}: the margin is unknown: {limit}")
            return result

    def _json(self, result: AnyResult) -> dict[str, Any]:
        """Where a huge hyperplane or list of pairs cannot be spelled out in time, the verdict."""
        try:
            with self.clock.reporting():
                return result.to_json()
        except LimitReached as limit:
            brief = {"verdict": result.verdict, "rows": result.rows, "columns": result.columns}
            return dict.fromkeys(_JSON_KEYS) | brief | {"reason": f"details are left out: {limit}"}

    def judge(self, file: str, result: AnyResult) -> Status:
        if result.reason is not None:
            return Status.UNDECIDED
        if self.expect in (None, result.verdict):
            return Status.ANSWERED
        complain(f"{file} is {result.verdict}, but was expected to be {self.expect}")
        return Status.REFUTED

    def write(self, file: str, result: AnyResult, targets: Targets) -> Status:
        """Write the network, the certificate and the picture, as far as they were asked for."""
        wanted = [path for path in vars(targets).values() if path is not None]
        written, status = [], Status.ANSWERED
        if not wanted:
            return status
        try:
            with Progress("writing") as progress, self.clock.enforced():
                if targets.network is not None and result.network is not None:
                    result.network.save(targets.network)
                    written.append(targets.network)
                if targets.certificate is not None:
                    result.certificate(self.clock.writing(progress.note)).save(targets.certificate)
                    written.append(targets.certificate)
                if targets.plot is not None:
                    result.save_plot(targets.plot, f"{Path(file).name:.60}")
                    written.append(targets.plot)
        except FAILURES as error:
            status = not_written([path for path in wanted if path not in written], error)
        if not self.as_json:
            say_facts({"Written": ", ".join(map(str, written))})
        return status


def _say_matrix(result: "sep.MulticlassResult") -> None:
    if _has_many_classes(result):
        say_facts({"Pairs": "--csv and --json list each comparison"})
        return
    names, cells = [f"{label!s:.20}" for label in result.classes], result.matrix()
    say()
    rows = [[name, *row] for name, row in zip(names, cells, strict=True)]
    has_margins = any(cell[0].isdigit() for row in cells for cell in row)
    say_table(["margin" if has_margins else "separable", *names, "the rest"], rows, indent=4)
    say()
