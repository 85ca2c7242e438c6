"""`separability verify`."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import typer

import separability as sep
from separability.cli.batch import (
    Clock,
    OutputOptions,
    Targets,
    draw_last,
    each_file,
    not_written,
    subject_of,
    worst,
)
from separability.cli.imports import load_solver
from separability.cli.options import (
    DataOptions,
    EngineOption,
    JsonFlag,
    NetworkOptions,
    TimeLimitOption,
    panel_option,
)
from separability.cli.output import (
    Progress,
    complain,
    say,
    say_facts,
    say_json,
    say_table,
    split_warnings,
    warn,
)
from separability.cli.status import FAILURES, Status
from separability.errors import InputError, LimitReached
from separability.support.files import write_csv

AnyResult: TypeAlias = "sep.Result | sep.MulticlassResult"

_JSON_KEYS = ("verdict", "rows", "columns", "margin", "hyperplane")
_MARGIN_SHARE = 0.75
"""The margin or the hinge loss gets this share of a file's time, leaving some for writing."""


def verify(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE",
            help="CSV or other delimited text, Excel, Parquet, .npy, .npz, LIBSVM or ARFF; "
            "a built-in data set such as rings; or - for standard input.",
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
            "With --no-intercept, the hyperplane passes through the origin.",
            "--intercept/--no-intercept",
        ),
    ] = True,
    degree: Annotated[
        str | None,
        panel_option(
            "What to compare",
            "N|auto",
            "Separate by a polynomial of this degree; auto finds the least degree that can.",
        ),
    ] = None,
    as_json: JsonFlag = False,
    margin: Annotated[
        bool,
        typer.Option(
            "--margin/--no-margin",
            help="Find the maximum margin, which can take longer than the verdict.",
        ),
    ] = True,
    hinge_loss: Annotated[
        bool,
        typer.Option(
            "--hinge-loss",
            help="Also find the least hinge loss, which says how far from separable the classes "
            "are, and the rows furthest on the wrong side.",
        ),
    ] = False,
    expect: Annotated[
        Literal["separable", "inseparable"] | None,
        typer.Option(help="Exit with status 1 if the verdict is the other one."),
    ] = None,
    engine: EngineOption = "auto",
    time_limit: TimeLimitOption = None,
) -> Status:
    """Decide whether a hyperplane separates the classes, and give the margin or the reason why not.

    With more than two classes, it decides every pair, each class against the rest, and all at once.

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
    writes_every_margin = as_json or outputs.csv is not None or outputs.certificate is not None
    job = _Verification(keywords, as_json, margin, hinge_loss, writes_every_margin, expect, clock)
    report: list[Iterable[dict[str, object]]] = []
    after_report: list[Callable[[], Status]] = []

    def work(file: str, targets: Targets) -> Status:
        result = job.decide(file, targets)
        if outputs.csv is not None:
            records = ({"file": file, **record} for record in result.records())
            # Making the report's rows now lets the result's data be freed. But with many classes
            # the rows would take more memory than the data, so they are made as they are written.
            report.append(records if _has_many_classes(result) else list(records))
        written: list[Path] = []
        statuses = [job.judge(file, result), job.write(result, targets, written)]
        finish = partial(job.finish, file, result, targets.plot, written)
        # The last file's figure is drawn after the report is written. The other figures are drawn
        # at once, since keeping every file's data until then could fill the memory.
        if targets is planned[-1][1]:
            after_report.append(finish)
        else:
            statuses.append(finish())
        return worst(statuses)

    def record_failure(file: str, verdict: str | None, cause: str) -> None:
        report.append([{"file": file, "verdict": verdict, "note": cause}])

    status = each_file(planned, work, record_failure, _JSON_KEYS if as_json else ())
    if outputs.csv is not None:
        from separability.questions.verify.records import report_columns

        columns = ("file", *report_columns(hinge_loss))
        try:
            with clock.reporting():
                write_csv(outputs.csv, columns, chain.from_iterable(report))
        except LimitReached as limit:
            status = worst([status, not_written([outputs.csv], limit)])
    return worst([status, *(finish() for finish in after_report)])


def _has_many_classes(result: AnyResult) -> bool:
    from separability.questions.verify.findings import MAX_DETAILED_CLASSES

    return isinstance(result, sep.MulticlassResult) and len(result.classes) > MAX_DETAILED_CLASSES


def _degree(text: str | None) -> int | str | None:
    with suppress(TypeError, ValueError):
        return int(text)  # type: ignore[arg-type]
    return text


@dataclass(frozen=True)
class _Verification:
    """The steps that `verify` takes for each file."""

    keywords: dict[str, Any]
    as_json: bool
    margin: bool
    hinge_loss: bool
    writes_every_margin: bool
    """Whether an output holds every margin. With many classes, the printed answer shows none."""
    expect: str | None
    clock: Clock

    def decide(self, file: str, targets: Targets) -> AnyResult:
        """Decide and print. The verdict is printed first, since the margin may take long.

        Ctrl-C during the margin or the hinge loss still prints and writes what is proved by then.
        """
        share = self.clock.next_share()
        load_solver()
        from separability.questions.verify.run import verdict_only

        with Progress("") as progress, self.clock.enforced(), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # they are printed from the result
            progress.note("reading")
            budget = self.clock.solving(progress.note)
            result = verdict_only(file, None, budget, hinge_loss=self.hinge_loss, **self.keywords)
        for warning in split_warnings(result.warnings)[0]:
            warn(f"{file}: {warning}")
        try:
            if not self.as_json:
                say(result.headline(subject_of(file)))
            if self.hinge_loss:
                result = self._with_hinge_loss(result, share)
            if self.margin and (self.writes_every_margin or not _has_many_classes(result)):
                result = self._with_margin(file, result, share)
        except KeyboardInterrupt:
            written: list[Path] = []
            self.write(result, targets, written)
            self._say_details(file, result)
            self.finish(file, result, None, written)
            raise
        self._say_details(file, result)
        return result

    def _say_details(self, file: str, result: AnyResult) -> None:
        if self.as_json:
            say_json({"file": file, **self._json(result)})
        else:
            if isinstance(result, sep.MulticlassResult):
                _say_matrix(result)
            say_facts(result.facts())
        for warning in split_warnings(result.warnings)[1]:
            warn(f"{file}: {warning}")

    def _with_margin(self, file: str, result: AnyResult, share: float) -> AnyResult:
        try:
            with Progress("finding the margin") as progress, self.clock.enforced():
                return result.with_margin(self.clock.solving(progress.note, _MARGIN_SHARE * share))
        except LimitReached as limit:
            if result.verdict == "separable":
                from separability.questions.verify.report import unknown_margin

                warn(f"{file}: {unknown_margin(limit)}")
            return result

    def _with_hinge_loss(self, result: AnyResult, share: float) -> AnyResult:
        try:
            with Progress("finding the hinge loss") as progress, self.clock.enforced():
                budget = self.clock.solving(progress.note, _MARGIN_SHARE * share)
                return result.with_hinge_loss(budget)
        except LimitReached:  # A budget of 0 gives the bounds that follow from the verdict.
            return result.with_hinge_loss(self.clock.solving(progress.note, 0))

    def _json(self, result: AnyResult) -> dict[str, Any]:
        """The JSON object, or only its verdict if a huge hyperplane or list would take too long."""
        try:
            with self.clock.reporting():
                return result.to_json()
        except LimitReached as limit:
            from separability.questions.verify.result import brief_json

            return brief_json(result, limit)

    def judge(self, file: str, result: AnyResult) -> Status:
        """The exit status for this answer."""
        if result.reason is not None:
            return Status.UNDECIDED
        if self.expect is None or self.expect == result.verdict:
            return Status.ANSWERED
        from separability.questions.verify.report import unexpected_verdict

        complain(unexpected_verdict(file, result.verdict, self.expect))
        return Status.REFUTED

    def write(self, result: AnyResult, targets: Targets, written: list[Path]) -> Status:
        """Write the network and the certificate, if asked for, and add their paths to `written`."""
        wanted = [path for path in (targets.network, targets.certificate) if path is not None]
        if not wanted:
            return Status.ANSWERED
        try:
            with Progress("writing") as progress, self.clock.enforced():
                if targets.network is not None and result.network is not None:
                    result.network.save(targets.network)
                    written.append(targets.network)
                if targets.certificate is not None:
                    result.certificate(self.clock.writing(progress.note)).save(targets.certificate)
                    written.append(targets.certificate)
        except FAILURES as error:
            return not_written([path for path in wanted if path not in written], error)
        return Status.ANSWERED

    def finish(
        self, file: str, result: AnyResult, plot: Path | None, written: list[Path]
    ) -> Status:
        """Draw the figure, if one was asked for, and list all that was written about this file."""

        def draw(path: Path) -> None:
            with Progress("drawing"), self.clock.enforced():
                result.save_plot(path, f"{Path(file).name:.60}")
            written.append(path)

        status = Status.ANSWERED if plot is None else draw_last(plot, partial(draw, plot))
        if not self.as_json:
            say_facts({"Written": ", ".join(map(str, written))})
        return status


def _say_matrix(result: "sep.MulticlassResult") -> None:
    from separability.questions.verify.report import instead_of_matrix
    from separability.questions.verify.result import matrix_table

    if _has_many_classes(result):
        say_facts(instead_of_matrix())
        return
    say()
    say_table(*matrix_table(result), indent=4)
    say()
