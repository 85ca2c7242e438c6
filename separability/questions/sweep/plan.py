"""A sweep's plan: its spec with the data loaded, as one job for each curve."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from separability.errors import InputError, Option, option_name
from separability.evidence.network import Network
from separability.features.networks.neurons import Neurons, require_room_for, weight_count
from separability.features.networks.standardize import StandardizedPoints
from separability.questions.split_options import Splitting
from separability.questions.sweep.function import NetworkFunction
from separability.questions.sweep.function_trials import FunctionJob
from separability.questions.sweep.grid import PARAMETERS, curves
from separability.questions.sweep.sources import Arrays, SweepData, load_source
from separability.questions.sweep.spec import ARRAYS, Spec
from separability.questions.sweep.trials import CurveJob
from separability.questions.synthetic import is_built_in
from separability.support.validation import require_int, require_memory, usable_memory
from separability.support.workers import worker_count

# Estimates, for refusing a sweep that memory cannot hold.
_BYTES_PER_WEIGHT = 40
_BYTES_PER_FEATURE = 64
_BYTES_PER_MARGIN = 8

_FOR_TWO_CLASSES = {"margin": "a margin", "hinge_loss": "the hinge loss"}


class Trial(NamedTuple):
    """One row of `trials.csv`: a trial of a curve, at one width."""

    job: CurveJob
    number: int
    width: int

    def network(self) -> Network:
        """Draw the trial's random network again, for the data as given."""
        job, points = self.job, self.job.source.points
        neurons = Neurons(points.shape[1], job.spec.seed, self.number)
        network = neurons.network(job.curve.shape(self.width), job.curve.distribution)
        return points.folded(network) if isinstance(points, StandardizedPoints) else network


@dataclass(frozen=True, eq=False)
class SweepPlan:
    """A spec with its data loaded: a job for each curve."""

    spec: Spec
    sources: dict[str, SweepData]
    jobs: list[CurveJob]
    bytes_per_worker: int
    function: NetworkFunction | None = None
    """The user's function that makes the networks, if there is one."""

    @property
    def identity(self) -> dict[str, Any]:
        """What `run.json` records. Specs that give the same results have equal identities."""
        spec = self.spec
        grid = ", ".join(job.curve.stored(job.source.digest) for job in self.jobs)
        grid += spec.network or ""
        identity: dict[str, Any] = {
            "command": "sweep",
            "data": [source.digest for source in self.sources.values()],
            "grid": hashlib.sha256(f"[{grid}]".encode()).hexdigest(),
            "metrics": list(spec.measured),
        } | {key: getattr(spec, key) for key in ("trials", "seed", "random_labels", "time_limit")}
        if any(splits := [source.split_digest for source in self.sources.values()]):
            identity["folds"] = splits
        return identity

    @property
    def title(self) -> str:
        """The spec's title, followed by the name of the data if that is one named data set."""
        if len(self.sources) > 1 or ARRAYS in self.sources:
            return self.spec.title
        return f"{self.spec.title}: {self.jobs[0].source.name}"

    @cached_property
    def parameters(self) -> list[str]:
        """The columns that name a grid point. `gain` is left out if every gain is 1."""
        has_gain = any(job.curve.distribution.gain != 1 for job in self.jobs)
        return [*(name for name in PARAMETERS if name != "gain" or has_gain), "seed"]

    def point(self, job: CurveJob, width: int) -> dict[str, Any]:
        """The cells that name the grid point of this curve and width."""
        found = job.parameters(width) | {"data": job.source.name, "seed": self.spec.seed}
        return {name: found[name] for name in self.parameters}

    def workers(self, jobs: int | None) -> int:
        """The number of processes to use: `jobs`, or fewer if memory cannot hold that many."""
        return max(min(worker_count(jobs), usable_memory() // self.bytes_per_worker), 1)

    def find_trial(self, row: int) -> Trial:
        """The trial in this row of `trials.csv`. Rows count from 0, by curve, trial and width."""
        row, first_row = require_int("the row", row, 0), 0
        for job in self.jobs:
            number, index = divmod(row - first_row, len(job.curve.widths))
            if number < job.trials:
                return Trial(job, number, job.curve.widths[index])
            first_row += job.trials * len(job.curve.widths)
        raise InputError(f"there is no row {row}; trials.csv has rows 0 to {first_row - 1}")


def make_plan(
    spec: Spec,
    arrays: Arrays | None = None,
    function: NetworkFunction | None = None,
    splitting: Splitting | None = None,
) -> SweepPlan:
    """Load the data, and refuse a sweep that cannot run.

    The other arguments are what the spec cannot hold. Groups or folds that were passed in memory
    come as `splitting`. Without it such a plan has no folds, which suffices for a replay.
    """
    if splitting is None and "held_out" in spec.metrics and ARRAYS not in (spec.groups, spec.folds):
        splitting = Splitting(spec.groups, spec.folds)
    if spec.network and function is None:
        raise InputError(
            "this spec's networks came from a function in Python, which a spec cannot hold; pass "
            "it again, as in sweep(spec=..., network=function)"
        )
    if spec.reading and all(map(is_built_in, spec.data)):
        option = option_name(next(iter(spec.reading)))
        raise InputError(f"{option} is for data files; leave it out here")
    sources = {name: load_source(name, spec, arrays, splitting) for name in spec.data}
    if len({source.name for source in sources.values()}) < len(sources):
        # Files of the same name in different folders are told apart by their full paths.
        sources = {name: replace(source, name=name) for name, source in sources.items()}
    for source in sources.values():
        for metric, noun in _FOR_TWO_CLASSES.items():
            if source.classes > 2 and metric in spec.metrics:
                raise InputError(
                    f"{source.name} has {source.classes} classes, and {noun} is for two; leave "
                    f"that metric out, or name one class with {Option('positive')}"
                )
    found = curves(spec.grids, {name: source.radius for name, source in sources.items()})
    jobs = [CurveJob(sources[curve.data], curve, spec) for curve in found]
    if function is not None:
        jobs = [FunctionJob(job.source, job.curve, spec, function) for job in jobs]
    margins = max(len(curve.widths) for curve in found) if "margin" in spec.metrics else 0
    size = spec.trials * (len(jobs) + margins * _BYTES_PER_MARGIN)
    require_memory(size, "the grid", "choose fewer trials or grid points")
    return SweepPlan(spec, sources, jobs, max(map(_working_memory, jobs)), function)


def _working_memory(job: CurveJob) -> int:
    """The bytes that one trial needs. Refuses a network that memory cannot hold."""
    curve, (rows, dimension) = job.curve, job.source.points.shape
    require_room_for(curve.depth)
    shape = curve.shape(curve.widths[-1])
    size = (
        weight_count(dimension, shape) * _BYTES_PER_WEIGHT + rows * sum(shape) * _BYTES_PER_FEATURE
    )
    require_memory(
        size,
        f"a network of width {max(shape):,} and depth {len(shape):,} on {rows:,} rows",
        "choose a smaller width or depth",
    )
    curve.distribution.max_biases(curve.depth)  # refuses biases that overflow in a deep network
    return size
