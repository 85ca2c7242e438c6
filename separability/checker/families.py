"""Each regression's signed rows, as the checker builds them. See docs/proofs/regression.md."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise

from separability.checker.dataset import SignedRows
from separability.checker.maps.formula import Design, Frame
from separability.errors import InvalidCertificate
from separability.evidence.formula.terms import MAX_DESIGN_COLUMNS, MAX_DESIGN_ENTRIES, check_size
from separability.evidence.vectors import Vector, combine

Classes = Sequence[str | None]


class Model(SignedRows):
    """A regression's signed rows, numbered from 0 and all multiplied by one positive number.

    A weak separator w has z · w ≥ 0 on each of them, and z · w = 0 on those in `equalities`.
    """

    def __init__(self, frame: Frame, has_intercept: bool) -> None:
        self.frame, self.design = frame, Design(frame, has_intercept)
        self.absorbed, self.names = self.design.absorbed, self.design.names
        self.term_of = self.design.term_of
        self.numerators, self.denominators, self.signs = {}, {}, {}
        self.owners: list[int] = []
        """For each signed row, the frame's row that it comes from."""
        self.equalities: set[int] = set()
        self.outcome = ""
        """What the outcome was taken to mean, where the formula alone does not say."""
        self.implied: Callable[[set[int]], Iterable[int]] = lambda owners: owners
        """Takes the owners of the strict signed rows, and gives all rows that are separated."""

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.absorbed + len(self.names)

    def row_name(self, number: int) -> str:
        return f"signed row {number}"

    def require_room(self, signed_rows: int) -> None:
        """Refuse a model with this many signed rows, if their entries are beyond the limit."""
        check_size(
            signed_rows * self.design.max_row_entries,
            4 * MAX_DESIGN_ENTRIES,
            "entries in its signed rows",
        )

    def add(self, owner: int, row: Vector, sign: int = 1, *, is_equality: bool = False) -> None:
        """Append the signed row `sign * row`."""
        number = len(self.owners)
        self.numerators[number] = row if sign > 0 else {j: -x for j, x in row.items()}
        self.denominators[number], self.signs[number] = 1, sign
        self.owners.append(owner)
        if is_equality:
            self.equalities.add(number)

    def compare(self, owner: int, other: int, *, is_equality: bool = False) -> None:
        """Append the difference of two rows of the design matrix."""
        rows = self.design.rows
        self.add(owner, combine([(1, rows[owner]), (-1, rows[other])]), is_equality=is_equality)

    def combination(self, weights: Vector) -> Vector:
        """Σ λ_i z_i, for weights of any sign."""
        self.require(weights)
        return combine((weight, self.numerators[i]) for i, weight in weights.items())

    def separated(self, strict: Collection[int]) -> list[int]:
        """The input's rows that are separated if these signed rows are strict."""
        rows = self.implied({self.owners[number] for number in strict})
        return sorted(self.frame.table.numbers[i] for i in rows)


def _two_classes(frame: Frame, classes: Classes) -> tuple[Frame, list[bool]]:
    """The frame of the rows in these two classes, and whether each of its rows is positive."""
    levels, codes = frame.factor(frame.formula.outcomes[0])
    if len(classes) != 2 or classes[1] is None or not {*classes} <= {*levels, None}:
        raise InvalidCertificate("'classes': expected two classes of the outcome")
    rows = [i for i, code in enumerate(codes) if classes[0] is None or levels[code] in classes]
    return frame.only(rows), [levels[codes[i]] == classes[1] for i in rows]


def _binomial(frame: Frame, classes: Classes) -> Model:
    """x for a success, -x for a failure, and an equality for a row that has both."""
    if classes:
        frame, successes = _two_classes(frame, classes)
        failures = [not each for each in successes]
    elif frame.formula.response is None:
        tops, one = frame.numbers(frame.formula.outcomes[0].node)
        if frame.formula.rule == 1 or min(tops) < 0 or max(tops) > one:
            raise InvalidCertificate("'classes': expected them, as the outcome is no proportion")
        successes, failures = [top > 0 for top in tops], [top < one for top in tops]
    else:
        counts = [frame.numbers(each.node) for each in frame.formula.outcomes]
        if any(top < 0 or top % bottom for tops, bottom in counts for top in tops):
            raise InvalidCertificate("a count of trials is negative or fractional")
        successes, failures = ([top > 0 for top in tops] for tops, _ in counts)
    model = Model(frame, has_intercept=True)
    if not classes and frame.formula.response is None:
        model.outcome = " of proportions"
    for i, row in enumerate(model.design.rows):
        if successes[i] or failures[i]:
            model.add(i, row, 1 if successes[i] else -1, is_equality=successes[i] and failures[i])
    return model


def _poisson(frame: Frame, classes: Classes) -> Model:
    """-x for an outcome of zero, and an equality for a positive one."""
    model, (tops, _) = (
        Model(frame, has_intercept=True),
        frame.numbers(frame.formula.outcomes[0].node),
    )
    if min(tops) < 0:
        raise InvalidCertificate("an outcome is negative")
    for i, (row, top) in enumerate(zip(model.design.rows, tops, strict=True)):
        model.add(i, row, -1, is_equality=top > 0)
    return model


def _multinomial(frame: Frame, classes: Classes) -> Model:
    """For each row and each other class: the score of its own class minus that of the other."""
    model, (levels, codes) = (
        Model(frame, has_intercept=True),
        frame.factor(frame.formula.outcomes[0]),
    )
    blocks, effects, named = len(levels) - 1, model.absorbed, len(model.names)
    check_size(blocks * named, MAX_DESIGN_COLUMNS, "columns")
    model.require_room(2 * blocks * len(codes))
    model.absorbed, model.term_of = blocks * effects, model.term_of * blocks
    model.outcome = f" against the class {levels[0][:40]!r}"
    model.names = [f"{level}/{name}" for level in levels[1:] for name in model.names]

    def placed(row: Vector, k: int) -> Vector:
        """The row in the columns of class k. Class 0 is the reference, and has no columns."""
        shifts = (k - 1) * effects, (blocks - 1) * effects + (k - 1) * named
        return {j + shifts[j >= effects]: x for j, x in row.items() if k}

    for i, (row, own) in enumerate(zip(model.design.rows, codes, strict=True)):
        for other in range(blocks + 1):
            if other != own:
                model.add(i, combine([(1, placed(row, own)), (-1, placed(row, other))]))
    return model


def _ordinal(frame: Frame, classes: Classes) -> Model:
    """Each row must score below the cut point above its level, and above the one below it."""
    model, (levels, codes) = (
        Model(frame, has_intercept=False),
        frame.factor(frame.formula.outcomes[0]),
    )
    cuts, effects, unit = len(levels) - 1, model.absorbed, model.design.unit
    model.names = [f"{low}|{high}" for low, high in pairwise(levels)] + model.names
    model.term_of = [-1] * cuts + model.term_of
    model.outcome = f" of {' < '.join(repr(level[:40]) for level in levels)}"
    for i, (row, own) in enumerate(zip(model.design.rows, codes, strict=True)):
        moved = {j + cuts * (j >= effects): x for j, x in row.items()}
        if own < cuts:
            model.add(i, moved | {effects + own: -unit}, -1)
        if own > 0:
            model.add(i, moved | {effects + own - 1: -unit})
    return model


def _strata(frame: Frame) -> list[list[int]]:
    """The rows of each stratum. Without a column of strata, all rows are in one."""
    members = defaultdict(list)
    for i, stratum in enumerate(frame.cells(frame.formula.stratifiers)):
        members[stratum].append(i)
    return [members[stratum] for stratum in sorted(members)]


def _conditional(frame: Frame, classes: Classes) -> Model:
    """Each case minus each control of its stratum."""
    frame, is_case = _two_classes(frame, classes)
    model = Model(frame, has_intercept=False)
    for rows in _strata(frame):
        cases, controls = ([i for i in rows if is_case[i] == kind] for kind in (True, False))
        model.require_room(len(model.owners) + len(cases) * len(controls))
        for case in cases:
            for control in controls:
                model.compare(case, control)
    return model


def _cox(frame: Frame, classes: Classes) -> Model:
    """An event must score at least as much as every row that is at risk at its time.

    So it is enough to compare each row with the latest event up to its own time, its `leader`.
    Events at one time must score the same.
    """
    (times, _), (events, one) = (frame.numbers(each.node) for each in frame.formula.outcomes)
    if is_coded_from_1 := frame.formula.rule > 1 and max(events) == 2 * one:
        events = [event - one for event in events]
    if not set(events) <= {0, one}:
        raise InvalidCertificate("an event is neither 0 nor 1")
    model, strata = Model(frame, has_intercept=False), _strata(frame)
    if is_coded_from_1:
        model.outcome = " with 2 for an event and 1 for censoring"
    for rows in strata:
        leader = None
        for i in sorted(rows, key=lambda i: (times[i], not events[i])):
            is_tied = leader is not None and times[i] == times[leader]
            if leader is not None:
                model.compare(leader, i, is_equality=is_tied and events[i] > 0)
            if events[i] and not is_tied:
                leader = i
    for i, count in enumerate(frame.table.counts):
        if events[i] and count > 1:
            model.compare(i, i, is_equality=True)

    def earlier_events(leaders: set[int]) -> Iterable[int]:
        for rows in strata:
            if own := [times[i] for i in rows if i in leaders]:
                last = max(own)
                yield from (i for i in rows if events[i] and times[i] <= last)

    model.implied = earlier_events
    return model


_FAMILIES: dict[tuple[str, str | None, bool], Callable[[Frame, Classes], Model]] = {
    ("binomial", None, False): _binomial,
    ("binomial", "cbind", False): _binomial,
    ("poisson", None, False): _poisson,
    ("multinomial", None, False): _multinomial,
    ("ordinal", None, False): _ordinal,
    ("conditional", None, True): _conditional,
    ("cox", "Surv", False): _cox,
    ("cox", "Surv", True): _cox,
}
"""The builder for each family, form of the outcome, and presence of strata."""


def build_model(family: str, frame: Frame, classes: Classes) -> Model:
    """The signed rows of a family. Refuses a formula or classes that do not suit it."""
    response = frame.formula.response
    if (build := _FAMILIES.get((family, response, bool(frame.formula.stratifiers)))) is None:
        raise InvalidCertificate(f"the formula is not one of the {family} family")
    if classes and (response or family not in ("binomial", "conditional")):
        raise InvalidCertificate("'classes': expected them only for an outcome of two classes")
    if not (model := build(frame, classes)).owners:
        raise InvalidCertificate("the model has no signed row")
    return model
