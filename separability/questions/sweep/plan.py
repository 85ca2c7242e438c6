"""From a spec to its jobs, with every refusal that needs the data."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from separability.errors import InputError
from separability.features.networks.neurons import require_room_for, weight_count
from separability.questions.sweep.grid import PARAMETERS, curves
from separability.questions.sweep.sources import Arrays, SweepData, load_source
from separability.questions.sweep.spec import Spec
from separability.questions.sweep.trials import CurveJob
from separability.questions.synthetic import is_built_in
from separability.support.validation import require_memory, usable_memory
from separability.support.workers import worker_count

_BYTES_A_WEIGHT = 40
_BYTES_A_FEATURE = 64
_BYTES_A_MARGIN = 8


@dataclass(frozen=True, eq=False)
class SweepPlan:
    """A spec with its data loaded: a job for each curve."""

    spec: Spec
    sources: dict[str, SweepData]
    jobs: list[CurveJob]
    bytes_a_worker: int

    @property
    def identity(self) -> dict[str, Any]:
        """Equal for specs that give the same results, however they are worded."""
        spec = self.spec
        grid = ", ".join(job.curve.stored(job.source.digest) for job in self.jobs)
        return {
            "command": "sweep",
            "data": [source.digest for source in self.sources.values()],
            "grid": hashlib.sha256(f"[{grid}]".encode()).hexdigest(),
            "metrics": list(spec.measured),
        } | {key: getattr(spec, key) for key in ("trials", "seed", "random_labels", "time_limit")}

    @property
    def title(self) -> str:
        """The spec's, with the name of the data if there is but one set."""
        return self.spec.title + f": {self.jobs[0].source.name}" * (len(self.sources) == 1)

    @cached_property
    def parameters(self) -> list[str]:
        """The columns that name a grid point. The gain is among them only if one is not 1."""
        has_gain = any(job.curve.distribution.gain != 1 for job in self.jobs)
        return [*(name for name in PARAMETERS if name != "gain" or has_gain), "seed"]

    def point(self, job: CurveJob, width: int) -> dict[str, Any]:
        """The values of those columns."""
        found = job.curve.parameters(width) | {"data": job.source.name, "seed": self.spec.seed}
        return {name: found[name] for name in self.parameters}

    def workers(self, jobs: int | None) -> int:
        """The processes asked for, or fewer where memory holds no more."""
        return max(min(worker_count(jobs), usable_memory() // self.bytes_a_worker), 1)


def make_plan(spec: Spec, arrays: Arrays | None = None) -> SweepPlan:
    """Load the data, and refuse a sweep that cannot run."""
    if spec.reading and all(map(is_built_in, spec.data)):
        raise InputError(f"{next(iter(spec.reading))} is for data files; leave it out here")
    sources = {name: load_source(name, spec.reading, arrays) for name in spec.data}
    if len({source.name for source in sources.values()}) < len(sources):
        sources = {name: replace(source, name=name) for name, source in sources.items()}
    for source in sources.values():
        if source.classes > 2 and "margin" in spec.metrics:
            raise InputError(
                f"{source.name} has {source.classes} classes, and a margin is for two; leave that "
                "metric out, or name one class with --positive"
            )
    found = curves(spec.grids, {name: source.radius for name, source in sources.items()})
    jobs = [CurveJob(sources[curve.data], curve, spec) for curve in found]
    margins = max(len(curve.widths) for curve in found) if "margin" in spec.metrics else 0
    size = spec.trials * (len(jobs) + margins * _BYTES_A_MARGIN)
    require_memory(size, "the grid", "choose fewer trials or grid points")
    return SweepPlan(spec, sources, jobs, max(map(_working_memory, jobs)))


def _working_memory(job: CurveJob) -> int:
    curve, (rows, dimension) = job.curve, job.source.points.shape
    require_room_for(curve.depth)
    shape = curve.shape(curve.widths[-1])
    size = weight_count(dimension, shape) * _BYTES_A_WEIGHT + rows * sum(shape) * _BYTES_A_FEATURE
    require_memory(
        size,
        f"a network of width {max(shape):,} and depth {len(shape):,} on {rows:,} rows",
        "choose a smaller width or depth",
    )
    curve.distribution.max_biases(curve.depth)  # refuses a layer rule that overflows
    return size
