"""The conditional logit and Cox's model, whose signed rows are differences between two rows."""

import numpy as np

from separability.errors import InputError
from separability.evidence.formula.values import level_name
from separability.families.regression.base import Regression
from separability.families.regression.outcome import Classes, TooFewOutcomes, is_positive
from separability.features.formula import Frame
from separability.points import Indices
from separability.points.base import Flags
from separability.points.integers import IntegerPoints, runs
from separability.support.text import counted, listing, quoted


class _Ranking(Regression):
    """A model that ranks rows. An intercept would cancel in every difference, so it has none."""

    has_intercept = False

    def _compare(self, owners: Indices, others: Indices) -> None:
        """Take x[owners[i]] - x[others[i]] as signed row i."""
        self.owners, self.compared_with = owners, others
        pairs = np.arange(len(owners))
        parts = [(pairs, owners, np.ones_like(pairs)), (pairs, others, -np.ones_like(pairs))]
        differences = IntegerPoints.summing(parts, len(pairs), [1] * self.points.shape[0])
        self._signed = differences @ self.points


class ConditionalLogit(_Ranking):
    """Within each stratum, a signed row for each case and each control: the case's x minus theirs.

    A stratum without a case, or without a control, has no signed row.
    """

    name = "conditional"
    ranking_words = ("case", "a control of its stratum")

    def __init__(self, frame: Frame, classes: Classes) -> None:
        super().__init__(frame)
        self.strata = frame.cells(frame.formula.stratifiers)
        order = np.argsort(self.strata, kind="stable")
        is_case = is_positive(frame, classes)[order]
        cases, controls = order[is_case], order[~is_case]
        # `controls` is sorted by stratum, so the controls of each case are one run of it.
        sizes = np.bincount(self.strata[controls], minlength=self.strata.max() + 1)
        starts = (np.cumsum(sizes) - sizes)[self.strata[cases]]
        lengths = sizes[self.strata[cases]]
        if not lengths.any():
            raise TooFewOutcomes(
                "no stratum has both a case and a control", remedies=["check the strata"]
            )
        self._check_size(int(lengths.sum()), "put the strata after '|', which asks the same")
        self._compare(np.repeat(cases, lengths), controls[runs(starts, lengths)])

    def comparisons(self, signed_rows: Indices) -> list[str]:
        owners, variables = self.owners[signed_rows], self.frame.formula.stratifiers
        examples = owners[np.unique(self.strata[owners], return_index=True)[1]]
        factors = list(map(self.frame.factor, variables))
        strata = ["^".join(levels[codes[i]] for levels, codes in factors) for i in examples]
        return [
            f"a case against a control in {len(signed_rows):,} of "
            f"{counted(len(self.owners), 'pair')}, where "
            f"{'^'.join(variable.node.text for variable in variables)} is {listing(strata)}"
        ]


class Cox(_Ranking):
    """Cox's model with Breslow's ties: an event's x minus the x of each other row still at risk.

    Those would be quadratically many signed rows, but a chain of comparisons implies them all. At
    each event time one event is the leader. It is compared with the rows that follow it in time,
    up to and including the next leader.

    Events at one time are at risk for each other, so their comparisons are equalities. An event
    with a count above 1 is tied with its own copy.
    """

    name = "cox"
    ranking_words = ("event", "a row still at risk")

    def __init__(self, frame: Frame) -> None:
        self.is_event, self.event_code = _read_events(frame)
        super().__init__(frame)
        _, self.times = frame.numbers(frame.formula.outcomes[0].node).ranked()
        self.strata = frame.cells(frame.formula.stratifiers)
        leaders, followers = self._chain()
        repeated = np.flatnonzero(self.is_event & (frame.counts > 1))
        owners, others = np.append(leaders, repeated), np.append(followers, repeated)
        if not len(owners):
            raise TooFewOutcomes(
                "no event has another row at risk", remedies=["give rows with events"]
            )
        self._compare(owners, others)
        is_tied = self.times[owners] == self.times[others]
        self.equalities = np.flatnonzero(is_tied & self.is_event[others])

    def _chain(self) -> tuple[Indices, Indices]:
        """The pairs of the chain: the leaders, and the rows that they are compared with."""
        order = np.lexsort((~self.is_event, self.times, self.strata))
        starts_time = np.diff(self.times[order], prepend=-1) != 0
        starts_time |= np.diff(self.strata[order], prepend=-1) != 0
        is_leader = starts_time & self.is_event[order]
        # For each row but the first, the position of the last leader before it, or else -1.
        previous = np.maximum.accumulate(np.where(is_leader, np.arange(len(order)), -1))[:-1]
        leaders, followers = order[previous], order[1:]
        is_pair = (previous >= 0) & (self.strata[leaders] == self.strata[followers])
        return leaders[is_pair], followers[is_pair]

    def observations(self, signed_rows: Indices) -> Indices:
        """The separated events. Where a leader outranks a row, so does every earlier event."""
        leaders = self.owners[signed_rows]
        last_time = np.full(self.strata.max() + 1, -1)
        np.maximum.at(last_time, self.strata[leaders], self.times[leaders])
        return np.flatnonzero(self.is_event & (self.times <= last_time[self.strata]))

    def comparisons(self, signed_rows: Indices) -> list[str]:
        events = counted(int(self.is_event.sum()), "event")
        return [f"{len(self.observations(signed_rows)):,} of {events} against a row still at risk"]


def _read_events(frame: Frame) -> tuple[Flags, int]:
    """For each row, whether it ends in an event; and the code of an event.

    As in R's `Surv`, that code is 2 if the largest code is 2, and otherwise 1. Censoring is 1 less.
    """
    time, event = (variable.node for variable in frame.formula.outcomes)
    numerators, one = frame.numbers(event)
    code = 2 if numerators.max() == 2 * one and numerators.min() >= one else 1
    if (numerators == one).all():  # the rows that are left out may show that 1 means censoring
        everywhere = frame.with_all_rows_of(event).numbers(event)
        if everywhere.numerators.max() == 2 * everywhere.denominator:
            code = 2
    if code == 2:
        frame.rule.prefers_today("takes 2 for an event")
    is_event = np.asarray(numerators == code * one)
    is_faulty = ~is_event & (numerators != (code - 1) * one)
    if is_faulty.any():
        row = int(is_faulty.argmax())
        raise InputError(
            f"the event {quoted(event.text)} is {level_name(numerators[row], one):.20} in "
            f"{frame.place(row)}; code censoring and events as 0 and 1 or as 1 and 2, or name the "
            f"event's code, as in Surv({time.text}, {event.text} == CODE)"
        )
    return is_event, code
