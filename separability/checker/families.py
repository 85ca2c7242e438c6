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
    """Signed rows, numbered from 0, all times one positive number."""

    def __init__(self, frame: Frame, has_intercept: bool) -> None:
        self.frame, self.design = frame, Design(frame, has_intercept)
        self.absorbed, self.names = self.design.absorbed, self.design.names
        self.term_of = self.design.term_of
        self.numerators, self.denominators, self.signs = {}, {}, {}
        self.owners: list[int] = []
        self.equalities: set[int] = set()
        self.outcome = ""
        """What the outcome was taken to mean, where the formula alone does not say."""
        self.implied: Callable[[set[int]], Iterable[int]] = lambda owners: owners
        """From the owners of strict signed rows to all the rows that are separated."""

    @property
    def dimension(self) -> int:  # type: ignore[override]
        return self.absorbed + len(self.names)

    def row_name(self, number: int) -> str:
        return f"signed row {number}"

    def expect(self, signed_rows: int) -> None:
        check_size(
            signed_rows * self.design.each, 4 * MAX_DESIGN_ENTRIES, "entries in its signed rows"
        )

    def add(self, owner: int, row: Vector, sign: int = 1, *, is_equality: bool = False) -> None:
        number = len(self.owners)
        self.numerators[number] = row if sign > 0 else {j: -x for j, x in row.items()}
        self.denominators[number], self.signs[number] = 1, sign
        self.owners.append(owner)
        if is_equality:
            self.equalities.add(number)

    def compare(self, owner: int, other: int, *, is_equality: bool = False) -> None:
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
    """The rows of these classes, and whether each is positive."""
    levels, codes = frame.factor(frame.formula.outcomes[0])
    if len(classes) != 2 or classes[1] is None or not {*classes} <= {*levels, None}:
        raise InvalidCertificate("'classes': expected two classes of the outcome")
    rows = [i for i, code in enumerate(codes) if classes[0] is None or levels[code] in classes]
    return frame.only(rows), [levels[codes[i]] == classes[1] for i in rows]


def _binomial(frame: Frame, classes: Classes) -> Model:
    if frame.formula.response is None:
        frame, successes = _two_classes(frame, classes)
        failures = [not each for each in successes]
    else:
        counts = [frame.numbers(each.node) for each in frame.formula.outcomes]
        if any(top < 0 or top % bottom for tops, bottom in counts for top in tops):
            raise InvalidCertificate("a count of trials is negative or fractional")
        successes, failures = ([top > 0 for top in tops] for tops, _ in counts)
    model = Model(frame, True)
    for i, (row, up, down) in enumerate(zip(model.design.rows, successes, failures, strict=True)):
        if up or down:
            model.add(i, row, 1 if up else -1, is_equality=up and down)
    return model


def _poisson(frame: Frame, classes: Classes) -> Model:
    model, (tops, _) = Model(frame, True), frame.numbers(frame.formula.outcomes[0].node)
    if min(tops) < 0:
        raise InvalidCertificate("an outcome is negative")
    for i, (row, top) in enumerate(zip(model.design.rows, tops, strict=True)):
        model.add(i, row, -1, is_equality=top > 0)
    return model


def _multinomial(frame: Frame, classes: Classes) -> Model:
    model, (levels, codes) = Model(frame, True), frame.factor(frame.formula.outcomes[0])
    blocks, effects, named = len(levels) - 1, model.absorbed, len(model.names)
    check_size(blocks * named, MAX_DESIGN_COLUMNS, "columns")
    model.expect(2 * blocks * len(codes))
    model.absorbed, model.term_of = blocks * effects, model.term_of * blocks
    model.outcome = f" against the class {levels[0][:40]!r}"
    model.names = [f"{level}/{name}" for level in levels[1:] for name in model.names]

    def placed(row: Vector, k: int) -> Vector:
        shifts = (k - 1) * effects, (blocks - 1) * effects + (k - 1) * named
        return {j + shifts[j >= effects]: x for j, x in row.items() if k}

    for i, (row, own) in enumerate(zip(model.design.rows, codes, strict=True)):
        for other in range(blocks + 1):
            if other != own:
                model.add(i, combine([(1, placed(row, own)), (-1, placed(row, other))]))
    return model


def _ordinal(frame: Frame, classes: Classes) -> Model:
    model, (levels, codes) = Model(frame, False), frame.factor(frame.formula.outcomes[0])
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
    members = defaultdict(list)
    for i, stratum in enumerate(frame.cells(list(filter(None, [frame.formula.stratum])))):
        members[stratum].append(i)
    return [members[stratum] for stratum in sorted(members)]


def _conditional(frame: Frame, classes: Classes) -> Model:
    frame, is_case = _two_classes(frame, classes)
    model = Model(frame, False)
    for rows in _strata(frame):
        cases, controls = ([i for i in rows if is_case[i] == kind] for kind in (True, False))
        model.expect(len(model.owners) + len(cases) * len(controls))
        for case in cases:
            for control in controls:
                model.compare(case, control)
    return model


def _cox(frame: Frame, classes: Classes) -> Model:
    (times, _), (events, one) = (frame.numbers(each.node) for each in frame.formula.outcomes)
    if not set(events) <= {0, one}:
        raise InvalidCertificate("an event is neither 0 nor 1")
    model, strata = Model(frame, False), _strata(frame)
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
"""By the family, the form of the outcome, and whether there are strata."""


def build_model(family: str, frame: Frame, classes: Classes) -> Model:
    response = frame.formula.response
    if (build := _FAMILIES.get((family, response, frame.formula.strata is not None))) is None:
        raise InvalidCertificate(f"the formula is not one of the {family} family")
    if bool(classes) != (family in ("binomial", "conditional") and response is None):
        raise InvalidCertificate("'classes': expected them only for an outcome of two classes")
    if not (model := build(frame, classes)).owners:
        raise InvalidCertificate("the model has no signed row")
    return model
